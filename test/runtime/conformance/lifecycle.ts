import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import { CODE_ARCHIVE_FILE, type CodeArchive, RuntimePath } from '../../../src/contract/pod-layout';
import { RuntimeEnv } from '../../../src/contract/runtime-config';
import { readMessage } from '../support/client';
import { type Files, Pod, type PodOptions, type Program } from '../support/pod';

export function startUp(program: Program): void {
  const archived = (extra: CodeArchive): Files => {
    const files = Object.entries(program.code!).map(([name, content]) => [name, { text: content.toString() }]);
    return { [CODE_ARCHIVE_FILE]: gzipSync(JSON.stringify({ ...Object.fromEntries(files), ...extra })) };
  };

  test('the code folder is the working directory', async () => {
    const pod = await new Pod(program, { code: { ...program.code, 'data/a.txt': 'beside' } }).ready();
    expect((await pod.internal.call({ action: 'file', json: 'data/a.txt' })).text).toBe('beside');
  });

  test('an archive is unpacked, and removed at the end', async () => {
    const pod = await new Pod(program, {
      code: archived({ 'a/b/é.bin': { base64: 'AP8=' }, '..text': { text: 'é\r\n' } }),
    }).ready();
    expect((await pod.internal.call({ action: 'file', json: 'a/b/é.bin' })).bytes.toString('hex')).toBe('00ff');
    expect((await pod.internal.call({ action: 'file', json: '..text' })).text).toBe('é\r\n');
    expect(readdirSync(pod.tmp)).toHaveLength(1);
    pod.kill('SIGTERM');
    await pod.exited;
    expect(readdirSync(pod.tmp)).toEqual([]);
  });

  test('an archive cannot write outside its folder', async () => {
    const first = new Pod(program, { code: archived({ 'a/../../escaped': { text: '' } }) });
    const second = new Pod(program, { code: archived({ [join(first.tmp, 'absolute')]: { text: '' } }) });
    for (const pod of [first, second]) {
      expect(await pod.exited).toBe(1);
      expect(pod.lines[0].error.message).toMatch(/outside the code folder/);
    }
    expect(readdirSync(first.tmp)).toEqual([]);
  });

  test.each<[string, PodOptions, RegExp]>([
    ['a syntax error', { code: { [program.entry!]: 'oops(]' } }, /SyntaxError/],
    ['a throw', { code: { [program.entry!]: 'undefined_name()' } }, /undefined_name.* is not defined/],
    ['a missing file', { code: {} }, /has no file .*probe/],
    [
      'a missing handler',
      { config: { handler: 'main' } },
      /no function named "main".*handler.*set the function's handler/,
    ],
    ['no configuration', { env: { [RuntimeEnv.CONFIG]: undefined } }, /CDK8S_FN_CONFIG is not set/],
    ['broken configuration', { env: { [RuntimeEnv.CONFIG]: '{' } }, /CDK8S_FN_CONFIG is not JSON/],
    ['a bad port', { env: { [RuntimeEnv.PORT]: 'tcp://a' } }, /PORT must be a whole number/],
  ])('with %s it says why and never listens', async (_name, options, cause) => {
    const pod = new Pod(program, options);
    expect(await pod.exited).toBe(1);
    expect(pod.lines).toMatchObject([
      { level: 'error', message: 'The function could not start', error: { stack: expect.stringMatching(cause) } },
    ]);
    expect(pod.stderr).toBe('');
  });
}

export function shutdown(program: Program): void {
  test('during the delay it is not ready, but serves and closes each connection', async () => {
    const pod = await new Pod(program, {
      config: { drainDelayMs: 30_000, routes: [{ trigger: 'all', path: '/' }] },
    }).ready();
    expect(await pod.internal.call({ path: RuntimePath.READY })).toMatchObject({
      status: 200,
      headers: { connection: 'keep-alive' },
    });
    pod.kill('SIGTERM');
    await pod.logged({ message: 'Draining' });
    expect((await pod.internal.call({ path: RuntimePath.READY })).status).toBe(503);
    expect((await pod.internal.call({ path: RuntimePath.LIVE })).status).toBe(200);
    for (const client of [pod.internal, pod.public]) {
      expect(await client.call()).toMatchObject({ status: 200, headers: { connection: 'close' } });
    }
  });

  test('after it, it stops listening, finishes what is running and exits, whatever is idle', async () => {
    const pod = await new Pod(program, { config: { drainDelayMs: 50 } }).ready();
    const idle = pod.internal.wire();
    const running = pod.internal.call({ action: 'hold', id: 'running' });
    const unread = await pod.internal.begin({ action: 'large', json: 30_000_000 });
    await pod.logged({ callId: 'running' });
    pod.kill('SIGTERM');
    while (await pod.internal.call({ path: RuntimePath.LIVE }).catch(() => false)) await sleep(10);
    pod.kill('SIGTERM');

    pod.open('running');
    expect(await running).toMatchObject({ text: 'released', headers: { connection: 'close' } });
    expect((await readMessage(unread)).bytes.length).toBe(30_000_000);
    expect([await pod.exited, await idle.closed, pod.stderr]).toEqual([0, '', '']);
    expect(pod.lines.filter((line) => line.level !== 'info')).toEqual([]);
  });

  test('it does not wait for a handler past its timeout', async () => {
    const pod = await new Pod(program, { config: { timeoutMs: 500 } }).ready();
    const stuck = pod.internal.call({ action: 'hold', id: 'stuck' });
    await pod.logged({ callId: 'stuck' });
    pod.kill('SIGTERM');
    expect([(await stuck).status, await pod.exited]).toEqual([504, 0]);
  });

  test('SIGINT skips the delay', async () => {
    const pod = await new Pod(program, { config: { drainDelayMs: 600_000 } }).ready();
    pod.kill('SIGINT');
    expect(await pod.exited).toBe(0);
  });
}
