import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { RuntimeEnv } from '../../../src/contract/runtime-config';
import { ROOT } from '../../support/run';
import { Pod, type PodOptions, type Program } from '../support/pod';

const code = () => ({
  'handler.cjs': readFileSync(join(ROOT, 'dist/runtime/shared/handler.js')),
  'pool.cjs': `const { existsSync } = require('node:fs');
    const { onShutdown } = require('./handler.cjs');
    const gate = async (name) => {
      console.log('at ' + name);
      while (!existsSync(process.env.TMPDIR + '/' + name)) await new Promise((resolve) => setTimeout(resolve, 5));
    };
    onShutdown(() => console.log('closed'));
    onShutdown(async () => {
      await gate('flush');
      await new Promise((resolve) => setTimeout(resolve, Number(process.env.FLUSH_MS ?? 0)));
    });
    const fail = () => { throw new Error('stuck'); };
    exports.handler = async () => {
      if (process.env.FAILS) for (const _ of [1, 2]) onShutdown(fail);
      await gate('call');
    };`,
  'pool.py': `import asyncio, os
from cdk8s_fn import on_shutdown
async def gate(name):
    print("at " + name)
    while not os.path.exists(os.environ["TMPDIR"] + "/" + name):
        await asyncio.sleep(0.005)
on_shutdown(lambda: print("closed"))
@on_shutdown
async def flush():
    await gate("flush")
    await asyncio.sleep(int(os.environ.get("FLUSH_MS", 0)) / 1000)
def fail():
    raise OSError("stuck")
async def handler(event, context):
    if os.environ.get("FAILS"):
        for _ in (1, 2):
            on_shutdown(fail)
    await gate("call")`,
});

export function shutdownWork(program: Program): void {
  const start = (options: PodOptions = {}) =>
    new Pod(program, {
      code: code(),
      config: { entry: program.folder === 'node' ? 'pool.cjs' : 'pool.py' },
      ...options,
    });
  const messagesOf = (pod: Pod) => pod.lines.map(({ message }) => message);

  test('it runs after the last call, newest first, for as long as it takes', async () => {
    // Longer than a runtime waits for anything else on its way out. In one process, the shorter timer always fires first.
    const pod = await start({ env: { FLUSH_MS: '1500' } }).ready();
    const call = pod.internal.call();
    await pod.logged({ message: 'at call' });
    pod.kill('SIGTERM');
    await pod.logged({ message: 'Draining' });
    expect(messagesOf(pod)).not.toContain('at flush');
    pod.open('call');
    expect((await call).status).toBe(204);
    pod.open('flush');
    expect(await pod.exited).toBe(0);
    expect(messagesOf(pod).slice(-3)).toEqual(['at flush', 'closed', 'Stopped']);
  });

  test('it runs at the end of a job, once each, and a failure fails the job but does not stop the rest', async () => {
    const event = JSON.stringify({ specversion: '1.0', type: 'a', source: '/' });
    const pod = start({ args: ['job'], env: { FAILS: '1', [RuntimeEnv.EVENT]: event, [RuntimeEnv.EVENT_ID]: '1' } });
    for (const gate of ['call', 'flush']) pod.open(gate);
    expect(await pod.exited).toBe(1);
    expect(messagesOf(pod)).toEqual(['at call', 'The job succeeded', 'Work for shutdown failed', 'at flush', 'closed']);
  });
}
