import { RuntimePath } from '../../../src/contract/pod-layout';
import { RuntimeEnv } from '../../../src/contract/runtime-config';
import { EVENT_HEADERS } from '../support/client';
import { Pod, type Program, usePod } from '../support/pod';

const MAPPED = 'shop.example.com';
const ADDRESS = 'api.shop.svc.cluster.local';

/** What reached a pod under Serving 1.22.1, through the activator and the queue-proxy. */
const proxied = (host: string) => ({
  host,
  forwarded: `for=10.244.0.1;host=${host};proto=http, for=10.244.0.7`,
  'k-proxy-request': 'activator',
  'x-forwarded-for': '10.244.0.1, 10.244.0.7, 10.244.0.3',
  'x-forwarded-host': host,
  'x-forwarded-proto': 'http',
});

const PUBLIC: [string, Record<string, string>][] = [
  ['through a DomainMapping', proxied(MAPPED)],
  ['with a port and capitals', proxied('Shop.Example.com:443')],
  ['that told the queue-proxy it is a probe', { host: ADDRESS, 'k-kubelet-probe': 'x', 'k-original-host': MAPPED }],
  ['whose gateway lost the mapping header', { ...proxied(MAPPED), host: ADDRESS }],
];

export function underServing(program: Program): void {
  const pod = usePod(program, {
    env: { [RuntimeEnv.NAMESPACE]: 'shop' },
    config: {
      publicHostHeader: 'k-original-host',
      routes: [
        { trigger: 'user', host: MAPPED, path: '/users/{id}', methods: ['GET'], cors: { origins: ['*'] } },
        { trigger: 'lookalike', host: 'www.shop', path: '/open' },
      ],
    },
  });
  const call = (path: string, headers: object, method = 'GET') =>
    pod().internal.call({ path, method, headers: { ...headers } });

  test('there is no public port', async () => {
    expect(await pod().logged({ message: 'Listening' })).not.toHaveProperty('publicPort');
  });

  describe.each(PUBLIC)('a request %s', (_, headers) => {
    test('takes its route, and cannot pose as an event', async () => {
      const answer = await call('/users/7', { ...headers, ...EVENT_HEADERS, origin: 'https://a.example' });
      expect([answer.json.http.params, answer.json.type]).toEqual([{ id: '7' }, undefined]);
      expect(answer.headers['access-control-allow-origin']).toBe('*');
    });

    test('reaches nothing else', async () => {
      const answers = [call(RuntimePath.METRICS, headers), call('/x', headers), call('/users/7', headers, 'DELETE')];
      expect((await Promise.all(answers)).map(({ status }) => status)).toEqual([404, 404, 405]);
    });
  });

  test.each([
    'api.shop.example.com',
    'api.shop.svc.example.com',
    'api.shop.svc.cluster.local.example.com',
    'api.com',
    'www.shop',
  ])('%s is not known to be inside the cluster', async (host) => {
    expect((await call(RuntimePath.METRICS, proxied(host))).status).toBe(404);
  });

  test.each([
    ADDRESS,
    `${ADDRESS}:80`,
    'api.shop.svc',
    'api.shop',
    'api-00001-private.shop',
    '10.244.0.9:8080',
    '[fd00::9]:8080',
    'localhost:8080',
  ])('%s is inside the cluster', async (host) => {
    expect((await call('/', { ...proxied(host), ...EVENT_HEADERS }, 'POST')).status).toBe(202);
    expect((await call(RuntimePath.METRICS, { host })).status).toBe(200);
  });

  test('with a guarded route, a pod of the cluster gets only health checks and metrics', async () => {
    const routes = [{ trigger: 'open', host: MAPPED, path: '/' }];
    const config = { publicHostHeader: 'k-original-host', refusesClusterCalls: true, routes };
    const guarded = await new Pod(program, { config }).ready();
    const viaServing = async (path: string, headers: object) =>
      (await guarded.public.call({ path, method: 'POST', headers: { ...headers } })).status;
    for (const headers of [proxied(ADDRESS), { ...proxied(ADDRESS), ...EVENT_HEADERS }, { host: '10.244.0.9:8080' }]) {
      expect(await viaServing('/', headers)).toBe(403);
      expect(await viaServing(RuntimePath.READY, headers)).toBe(200);
      expect(await viaServing(RuntimePath.METRICS, headers)).toBe(200);
    }
    expect(await viaServing('/', proxied(MAPPED))).toBe(200);
    expect((await guarded.internal.call()).status).toBe(200);
  });

  test("a call from inside may pass on another site's forwarded host", async () => {
    const headers = { ...proxied('other.example.com'), host: ADDRESS };
    expect((await call(RuntimePath.METRICS, headers)).status).toBe(200);
  });
}
