import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { existsSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { isRunning, startedBy, until, untilGone } from './support';
import { Code, Runtime } from '../../../src';
import type { RuntimeConfig } from '../../../src/contract/runtime-config';
import { fn, folderWith, synth } from '../../support/synth';
import { EVENT_HEADERS } from '../support/client';
import { NODE, Pod, type PodOptions, usePod } from '../support/pod';

const SCRIPT = readFileSync(join(__dirname, 'actions.sh'), 'utf8');
const GATES = folderWith({});

/** The script, with the command that synth gives it. */
function optionsOf(config: Partial<RuntimeConfig> = {}, env: PodOptions['env'] = {}, shell = 'sh'): PodOptions {
  const runtime = Runtime.shell({ image: 'busybox:1', shell });
  const { style, child } = synth((chart) => fn(chart, 'fn', { code: Code.fromInline(SCRIPT), runtime })).config();
  return { config: { style, child, ...config }, code: { 'main.sh': SCRIPT }, env: { GATES, ...env } };
}

function variablesIn(text: string): Record<string, string> {
  return Object.fromEntries([...text.matchAll(/^(\w+)=(.*)$/gm)].map(([, name, value]) => [name, value]));
}

afterAll(Pod.stopAll);

describe('a call', () => {
  const pod = usePod(NODE, () => optionsOf({}, { OWN: 'kept' }));
  const call: Pod['internal']['call'] = (request) => pod().internal.call(request);

  test('its bytes pass through unchanged', async () => {
    const body = randomBytes(3_000_000);
    const { status, bytes, headers } = await call({ action: 'cat', body });
    expect([status, bytes.equals(body), headers['content-type']]).toEqual([200, true, 'application/octet-stream']);
  });

  test('it need not read its body', async () => {
    expect(await call({ body: randomBytes(1_000_000) })).toMatchObject({ status: 200, text: '' });
  });

  test('it can open its streams by name', async () => {
    expect(await call({ action: 'devices', id: 'devices', body: 'in\n' })).toMatchObject({ text: 'in\nend\n' });
    await pod().logged({ level: 'info', message: 'noted', callId: 'devices' });
  });

  test.each([
    ['{ "a": 1 }\n', 'application/json'],
    ['[1]', 'application/json'],
    ['[INFO] done [ok]', 'text/plain; charset=utf-8'],
    ['<html><script>', 'text/plain; charset=utf-8'],
  ])('the answer %j has the type %s, whatever the request has', async (body, type) => {
    const { headers } = await call({ action: 'cat', body, headers: { 'content-type': 'text/html' } });
    expect(headers['content-type']).toBe(type);
  });

  test("the request is in the watchdog's variables", async () => {
    const headers = { 'x-user-name': Buffer.from('Zoë').toString('latin1'), host: 'shop.example.com' };
    const { text } = await call({
      action: 'env',
      path: '/a%20b?x=1&y=%20',
      method: 'PUT',
      headers,
      body: Buffer.from('abc'),
    });
    expect(variablesIn(text)).toMatchObject({
      Http_Method: 'PUT',
      Http_Path: '/a b',
      Http_Query: 'x=1&y=%20',
      Http_Host: 'shop.example.com',
      Http_Content_Length: '3',
      Http_X_User_Name: 'Zoë',
      OWN: 'kept',
    });
  });

  test('a request sets no other variable, and none that names a caller', async () => {
    const names = ['proxy', 'path', 'query', 'ld_preload', 'bash_env', 'cdk8s-fn-subject', 'cdk8s-fn-claims'];
    const headers = Object.fromEntries(names.map((name) => [name, 'forged']));
    const variables = variablesIn((await call({ action: 'env', headers })).text);
    const forged = Object.keys(variables).filter((name) => variables[name] === 'forged');
    expect(forged.sort()).toEqual(['Http_Bash_env', 'Http_Ld_preload']);
    expect(variables).not.toHaveProperty('CDK8S_FN_CONFIG');
  });

  test('nothing of a request is run, or becomes an argument', async () => {
    const attack = `$(touch ${GATES}/run);touch ${GATES}/run`;
    const path = `/${encodeURIComponent(attack)}%00?-n+${encodeURIComponent(attack)}`;
    const answer = await call({ action: 'arguments', path, headers: { 'x-note': attack }, body: attack });
    expect([answer.text, existsSync(join(GATES, 'run'))]).toEqual(['0 \n', false]);
  });

  test("an event's attributes are plain text, in either mode", async () => {
    const expected = { Http_Ce_Type: 'order.created', Http_Ce_Subject: 'a "b" é' };
    const replier = await new Pod(NODE, optionsOf({ replyType: 'seen' })).ready();
    const binary = { ...EVENT_HEADERS, 'ce-subject': Buffer.from('a "b" é').toString('latin1') };
    expect(variablesIn((await replier.internal.call({ action: 'env', headers: binary })).text)).toMatchObject(expected);
    const json = { specversion: '1.0', id: '1', source: '/', type: 'order.created', subject: 'a "b" é', data: [1] };
    const structured = { json, headers: { 'content-type': 'application/cloudevents+json' } };
    expect(variablesIn((await replier.internal.call({ action: 'env', ...structured })).text)).toMatchObject(expected);
    expect(await replier.internal.call({ action: 'cat', ...structured })).toMatchObject({
      headers: { 'ce-type': 'seen' },
      json: [1],
    });
    const huge = { ...structured, json: { ...json, subject: 'x'.repeat(2_000_000) } };
    expect((await replier.internal.call(huge)).status).toBe(431);
  });

  test.each([
    ['fail', /exited with code 1\.\nno such table$/],
    ['pipeline', /exited with code 1/],
    ['signal', /SIGKILL/],
  ])('%s is a 500 that shows no output, and its cause is in the log', async (action, cause) => {
    const { status, text } = await call({ action, id: action, headers: EVENT_HEADERS });
    expect([status, text]).toEqual([500, expect.not.stringMatching(/partial|unreachable|table/)]);
    expect((await pod().logged({ message: 'The handler failed', callId: action })).error.message).toMatch(cause);
  });

  test('endless output is a failure', async () => {
    expect((await call({ action: 'flood', id: 'flood' })).status).toBe(500);
    expect((await pod().logged({ message: 'The handler failed', callId: 'flood' })).error.message).toMatch(
      /maxBodySize/,
    );
    await untilGone(await startedBy(pod(), 'flood'));
  });

  test('a long line of standard error is logged whole, in parts', async () => {
    await call({ action: 'long-line', id: 'long' });
    const parts = () => pod().lines.flatMap(({ callId, message }) => (callId === 'long' ? message.length : []));
    await until(() => parts().reduce((sum, length) => sum + length, 0) === 40_000, 'all is logged');
    expect(Math.max(...parts())).toBeLessThanOrEqual(16_384);
  });

  test('what a child prints after its parent has exited is part of the answer', async () => {
    expect((await call({ action: 'late-writer' })).text).toBe('early\nlate\n');
  });

  test.each([
    ['stray', 200],
    ['failed-parent', 500],
  ])('%s leaves no process behind', async (action, status) => {
    expect((await call({ action, id: action })).status).toBe(status);
    await untilGone(await startedBy(pod(), action));
  });

  test('a caller that leaves ends every process', async () => {
    const wire = pod().internal.wire('GET / HTTP/1.1\r\nhost: a\r\nx-action: hang\r\nx-request-id: left\r\n\r\n');
    const pids = await startedBy(pod(), 'left', 2);
    expect(pids.map(isRunning)).toEqual([true, true]);
    wire.socket.destroy();
    await untilGone(pids);
    await pod().internal.metric('cdk8s_fn_calls_in_flight{function="probe"} 0');
  });

  test("its temporary files are removed, and it cannot break the next call's", async () => {
    const folder = (await call({ action: 'litter' })).text.trim();
    await until(() => !existsSync(join(folder, 'left')), 'the file is removed');
    await call({ action: 'wipe' });
    expect((await call({ action: 'litter' })).text).toMatch(/^\/\S+\n$/);
  });
});

test('a timeout ends every process, even those that ignore SIGTERM', async () => {
  const pod = await new Pod(NODE, optionsOf({ timeoutMs: 500 })).ready();
  // On a busy machine, a call may be over before its script has begun.
  let id = '';
  for (let tries = 1; !pod.lines.some(({ callId, message }) => callId === id && /^started/.test(message)); tries++) {
    expect((await pod.internal.call({ action: 'hang', id: (id = `try-${tries}`) })).status).toBe(504);
  }
  await untilGone(await startedBy(pod, id));
  await pod.internal.metric('cdk8s_fn_calls_in_flight{function="probe"} 0');
});

test('calls run side by side up to the limit, each with its own body, and a stop lets them finish', async () => {
  const pod = await new Pod(NODE, optionsOf({ maxConcurrency: 4 })).ready();
  const ids = ['a', 'b', 'c', 'd'];
  const calls = ids.map((id) => pod.internal.call({ action: 'gate', id, path: '/?open', body: id }));
  for (const id of ids) await startedBy(pod, id);
  expect((await pod.internal.call()).status).toBe(429);
  pod.kill('SIGTERM');
  await pod.logged({ message: 'Draining' });
  writeFileSync(join(GATES, 'open'), '');
  expect((await Promise.all(calls)).map(({ text }) => text)).toEqual(ids);
  expect(await pod.exited).toBe(0);
});

test('an image with no mkfifo serves too', async () => {
  const bin = folderWith({});
  for (const name of ['bash', 'cat']) {
    symlinkSync(execFileSync('sh', ['-c', `command -v ${name}`], { encoding: 'utf8' }).trim(), join(bin, name));
  }
  const pod = await new Pod(NODE, optionsOf({}, { PATH: bin, content_type: 'text/csv' }, 'bash')).ready();
  const answer = await pod.internal.call({ action: 'cat', body: 'a,b' });
  expect(answer).toMatchObject({ text: 'a,b', headers: { 'content-type': 'text/csv' } });
});

test.each([
  ['a shell', () => optionsOf({}, {}, 'zsh-missing/zsh'), /no program "zsh-missing\/zsh"/],
  ['a command', () => optionsOf({ child: { command: ['no-such-program'] } }), /no program "no-such-program". Install/],
])('a pod that lacks %s does not start', async (_, options, message) => {
  const pod = new Pod(NODE, options());
  expect(await pod.exited).toBe(1);
  expect(pod.lines.at(-1)!.error.message).toMatch(message);
});
