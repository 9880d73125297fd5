import { gzipSync } from 'node:zlib';
import { PYTHON } from './program';
import { CODE_ARCHIVE_FILE, RuntimePath } from '../../../src/contract/pod-layout';
import { scheduledJob } from '../../runtime/conformance/jobs';
import { Pod, type Program } from '../../runtime/support/pod';

const withCode = (source: string): Program => ({ ...PYTHON, code: { 'main.py': source }, entry: 'main.py' });
const serve = (source: string) => new Pod(withCode(source)).ready();

afterEach(Pod.stopAll);

test.each([
  ['def', 'fork'],
  ['async def', 'fork'],
  ['def', 'spawn'],
])('in %s, terminate() ends a child from %s and leaves the server alone', async (keyword, method) => {
  const pod = await serve(`
import multiprocessing, time
${keyword} handler(event, context):
    children = [multiprocessing.get_context("${method}").Process(target=time.sleep, args=(600,)) for _ in range(2)]
    for child, pause in zip(children, (0, 0.2)):
        child.start()
        time.sleep(pause)
        child.terminate()
        child.join()
    return [child.exitcode for child in children]`);
  expect((await pod.internal.call()).json).toEqual([-15, -15]);
  expect((await pod.internal.call({ path: RuntimePath.READY })).status).toBe(200);
});

test("a pool runs the code's own functions, and what they print is logged", async () => {
  const pod = await serve(`
import multiprocessing
def double(number):
    print("doubling")
    return 2 * number
def handler(event, context):
    with multiprocessing.Pool(1) as pool:
        return pool.map(double, [1, 2])`);
  expect((await pod.internal.call()).json).toEqual([2, 4]);
  await pod.logged({ message: 'doubling' });
});

test('a forked child that exits leaves the unpacked code in place', async () => {
  const text = `
import os, sys
if not os.fork(): os._exit(__import__("atexit")._run_exitfuncs() or 0)
os.wait()
def handler(event, context): return os.path.exists(__file__)`;
  const code = { [CODE_ARCHIVE_FILE]: gzipSync(JSON.stringify({ 'main.py': { text } })) };
  expect((await (await new Pod(withCode(''), { code }).ready()).internal.call()).json).toBe(true);
});

test("the code's own SIGTERM handler runs after the last call", async () => {
  const pod = await serve(`
import signal, sys
signal.signal(signal.SIGTERM, lambda *_: print("closing") or sys.exit(3))
def handler(event, context): pass`);
  pod.kill('SIGTERM');
  expect(await pod.exited).toBe(0);
  expect(pod.lines.map(({ message }) => message)).toEqual(['Listening', 'Draining', 'Stopped', 'closing']);
});

test("a job's own SIGTERM handler runs at once, and the job sees no arguments", async () => {
  const program = withCode(`
import argparse, signal, threading
argparse.ArgumentParser().parse_args()
told = threading.Event()
signal.signal(signal.SIGTERM, lambda *_: told.set())
def handler(event, context):
    print("waiting")
    told.wait()
    print("told")`);
  const pod = scheduledJob(program, '');
  await pod.logged({ message: 'waiting' });
  pod.kill('SIGTERM');
  await pod.logged({ message: 'told' });
  expect(await pod.exited).toBe(1);
});

test('top-level code may close the event loop, and a def handler may ask for one', async () => {
  const pod = await serve(`
import asyncio
asyncio.get_event_loop().close()
def handler(event, context): return asyncio.get_event_loop().run_until_complete(asyncio.sleep(0, 7))`);
  expect((await pod.internal.call()).json).toBe(7);
});

test("an import that fails in the entry's package is named as the cause", async () => {
  const code = { 'shop/main.py': 'from . import views', 'shop/__init__.py': 'import not_installed' };
  const pod = new Pod({ ...PYTHON, code, entry: 'shop/main.py' });
  expect([await pod.exited, pod.lines[0].error.message]).toEqual([1, "No module named 'not_installed'"]);
});
