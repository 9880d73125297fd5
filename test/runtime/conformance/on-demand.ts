import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { RuntimePath } from '../../../src/contract/pod-layout';
import { CHECKER_AGENTS } from '../../../src/contract/waker';
import { folderWith } from '../../support/synth';
import { Pod, type Program } from '../support/pod';

export function underWaker(program: Program): void {
  const tokenFile = join(folderWith({ token: 'a.b.c' }), 'token');
  const start = (port: number, file = tokenFile) =>
    new Pod(program, {
      config: { waker: { host: '127.0.0.1', port, tokenFile: file } },
      modules: ['announce'],
    }).ready();
  const waker = createServer((_, response) => response.end());
  const wakerPort = () => (waker.address() as AddressInfo).port;
  beforeAll(() => once(waker.listen(0, '127.0.0.1'), 'listening'));
  afterAll(() => (waker.closeAllConnections(), waker.close()));

  test('a pod announces itself with its token, and one that has none does not', async () => {
    const heard: IncomingMessage[] = [];
    waker.on('request', (request) => heard.push(request));
    const silent = await start(wakerPort(), `${tokenFile}-missing`);
    await Promise.all([once(waker, 'request'), start(wakerPort())]);
    expect((await silent.internal.call()).status).toBe(200);
    expect(heard).toMatchObject([
      { method: 'POST', url: '/_fn/announce/probe', headers: { authorization: 'Bearer a.b.c' } },
    ]);
  });

  test('a waker that hangs up costs the pod nothing', async () => {
    const broken = createServer((request) => request.socket.destroy());
    await once(broken.listen(0, '127.0.0.1'), 'listening');
    const [pod] = await Promise.all([start((broken.address() as AddressInfo).port), once(broken, 'request')]);
    broken.close();
    expect((await pod.internal.call()).status).toBe(200);
    expect([pod.lines.filter(({ level }) => level !== 'info'), pod.stderr]).toEqual([[], '']);
  });

  test('checks that the handler answers are not counted as calls', async () => {
    const pod = await start(wakerPort());
    for (const agent of CHECKER_AGENTS) {
      await pod.internal.call({ method: 'GET', headers: { 'user-agent': `${agent}1` } });
    }
    await pod.internal.call({ headers: { 'user-agent': 'kube-probe/1', 'x-forwarded-for': '203.0.113.9' } });
    const { text } = await pod.internal.call({ method: 'GET', path: RuntimePath.METRICS });
    expect(text).toContain('cdk8s_fn_call_duration_seconds_count{function="probe"} 1\n');
  });
}
