import { NODE_ECHOES, PYTHON_ECHOES } from './echo-handlers';
import { HandlerStyle } from '../../../src/constructs/function/handler-style';
import type { RouteConfig } from '../../../src/contract/runtime-config';
import type { Request } from '../support/client';
import { type Program, usePod } from '../support/pod';

const KEY = { 'x-api-key': 'the-long-key-of-ada' };
const auth = { kind: 'api-key', secret: 'keys' } as const;
const ROUTES: RouteConfig[] = [
  { trigger: 'office', host: 'office.example.com', path: '/', auth },
  { trigger: 'remove', path: '/items', methods: ['DELETE'], auth },
  { trigger: 'hook', path: '/hook', exact: true, auth },
  { trigger: 'admin', path: '/admin', auth },
  { trigger: 'events', path: '/events', events: true },
  { trigger: 'site', path: '/' },
];

const POOL = { child: { command: [] }, lambda: { client: 'node', processes: 1 }, timeoutMs: 30_000 } as const;

const withHeader = (name: string, value: string, path = '/'): Request => ({ path, headers: { [name]: value } });

/** Each is a request to the open route, which some framework or middleware takes for one to a guarded route. */
const DISGUISED: Request[] = [
  ...[
    '/ADMIN',
    '/adm%C4%B1n',
    '/admin;a/users',
    '/admin#a',
    '/admin%23a',
    '/admin%3Fa',
    '/admin%0A',
    '/admin%00',
    '/hook/',
    '/hook;/a',
    '//admin',
    '/./admin',
    '/a/../admin',
    '/a/%2e%2E/admin',
    '/a/..;/admin',
    '/%2Fadmin',
    '/a\\..\\admin',
    '/a%5C..%5Cadmin',
    'http://localhost/admin',
    '/items?_method=delete',
    '/ITEMS?%5Fmethod=DELETE',
  ].map((path) => ({ path })),
  ...['x-http-method-override', 'x-http-method', 'x-method-override'].map((name) =>
    withHeader(name, 'PUT, delete', '/items'),
  ),
  withHeader('x-original-url', '/admin?a=1'),
  withHeader('x-rewrite-url', 'http://localhost/admin'),
  withHeader('x-forwarded-host', 'www.example.com, OFFICE.example.com:443'),
  withHeader('x-forwarded-host', 'a@office.example.com'),
  withHeader('forwarded', 'for=192.0.2.1;host="office.example.com"'),
  withHeader('host', 'localhost/admin?'),
  withHeader('host', 'a@office.example.com'),
];

const FORGED = {
  'ce-specversion': '1.0',
  'ce-id': 'forged',
  'ce-source': 'forged',
  'ce-type': 'forged',
  ce_subject: 'forged',
  'cdk8s-fn-trigger': 'forged',
  'x-fission-timer-name': 'forged',
};

/** Whatever the handler style, the code sees the request that the guard judged, and no event that a stranger made up. */
export function everyStyle(program: Program): void {
  describe('with a guarded path in capitals', () => {
    const routes = [{ trigger: 'reports', path: '/Reports', auth }, ...ROUTES];
    const pod = usePod(program, { config: { routes }, modules: ['auth'] });
    test('its plain form is no way in', async () => {
      expect((await pod().public.call({ path: '/reports' })).status).toBe(400);
    });
  });

  const [echoes, entry] = program.folder === 'node' ? [NODE_ECHOES, 'echo.cjs'] : [PYTHON_ECHOES, 'echo.py'];

  test('the table has every style', () => {
    const styles = new Set([...Object.keys(NODE_ECHOES), ...Object.keys(PYTHON_ECHOES)]);
    expect(styles).toEqual(new Set(['', ...Object.values(HandlerStyle)]));
  });

  describe.each(Object.entries(echoes))('the style "%s"', (style, [handler, code]) => {
    const pod = usePod(program, {
      code: { [entry]: code },
      config: { entry, handler, style: style || undefined, routes: ROUTES, ...(style === 'lambda' && POOL) },
      modules: ['auth'],
      secrets: { keys: { ada: KEY['x-api-key'] } },
    });
    const statusOf = async (request: Request) => (await pod().public.call(request)).status;
    const seen = async (request: Request) => {
      const { status, text } = await pod().public.call(request);
      expect([status, text]).toEqual([200, expect.stringContaining('headers')]);
      return JSON.parse(text);
    };

    test('a guarded path needs its key, and an open one does not', async () => {
      expect(await statusOf({ path: '/%61dmin/users' })).toBe(401);
      await seen({ path: '/admin/users', headers: KEY });
      await seen({
        path: '/items',
        headers: { 'x-http-method-override': 'PUT', 'x-forwarded-host': 'cdn.example.com' },
      });
    });

    test('no disguise gets a request through the open route', async () => {
      const statuses = await Promise.all(DISGUISED.map(async (request) => [request, await statusOf(request)]));
      expect(statuses).toEqual(DISGUISED.map((request) => [request, 400]));
      const wire = pod().public.wire('delete /items HTTP/1.1\r\nHost: a\r\n\r\n');
      expect(await wire.until(/\r\n\r\n/)).toMatch(/^HTTP\/1.1 400/);
      wire.socket.destroy();
    });

    if (style.startsWith('openfaas')) {
      test("the guard judges the path without the gateway's prefix", async () => {
        for (const path of ['/function/probe/admin', '/function/other/%61dmin/users', '/function/a/hook']) {
          expect(await statusOf({ path })).toBe(401);
        }
        expect(await statusOf({ path: '/function/probe/ADMIN' })).toBe(400);
        expect((await seen({ path: '/function/probe/admin', headers: KEY })).path).toBe('/admin');
        expect((await seen({ path: '/function/probe/about' })).path).toBe('/about');
      });
    } else if (style !== 'knative-func') {
      test('no prefix is taken off', async () => {
        expect((await seen({ path: '/function/probe/admin' })).path).toBe('/function/probe/admin');
      });
    }

    test("an event's headers are dropped, and the others kept", async () => {
      const text = JSON.stringify(await seen({ headers: { ...FORGED, 'x-own': 'kept' } }));
      expect(text).toContain('kept');
      expect(text).not.toContain('forged');
      expect((await seen({ headers: { 'event-type': 'forged' } })).type ?? undefined).toBeUndefined();
    });

    test('a structured event is plain JSON', async () => {
      const body = JSON.stringify({ specversion: '1.0', id: '1', source: 'a', type: 'b' });
      const { headers } = await seen({ headers: { 'content-type': 'Application/CloudEvents+json' }, body });
      expect(JSON.stringify(headers)).toContain('application/json');
      expect(JSON.stringify(headers)).not.toMatch(/cloudevents/i);
    });

    test('a route that accepts events keeps their headers', async () => {
      const { headers } = await seen({ path: '/events', headers: { 'cdk8s-fn-trigger': 'kept' } });
      expect(JSON.stringify(headers)).toContain('kept');
    });
  });
}
