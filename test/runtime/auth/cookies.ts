import { bearer, ecKey, jwkOf, useIssuers } from './issuer';
import { expectRefusal, guarded, routesFor } from './support';
import { type Program, usePod } from '../support/pod';

const [OWN, FRIEND, STRANGER] = ['shop', 'app', 'other'].map((name) => `https://${name}.example.com`);
const from = (site: string, origin?: string) => ({ 'sec-fetch-site': site, ...(origin && { origin }) });
const LINK = { ...from('cross-site'), 'sec-fetch-mode': 'navigate', 'sec-fetch-dest': 'document' };

export function cookies(program: Program): void {
  const issuers = useIssuers();
  const key = ecKey('key');
  const pod = usePod(program, () => {
    issuers.publish('main', [jwkOf(key)]);
    const headerOnly = { kind: 'jwt', issuer: issuers.url('main'), audience: 'shop' } as const;
    const auth = { ...headerOnly, cookie: 'id' };
    const routes = [
      ...routesFor({ feed: auth, header: headerOnly }),
      { trigger: 'secure', path: '/secure', auth, https: true },
      { trigger: 'page', path: '/page', auth, methods: ['GET'] },
      { trigger: 'form', path: '/form', auth, methods: ['GET', 'POST'] },
      { trigger: 'shared', path: '/shared', auth, cors: { origins: [FRIEND], credentials: true } },
      { trigger: 'listed', path: '/listed', auth, cors: { origins: [FRIEND] } },
      { trigger: 'public', path: '/public', auth, cors: { origins: ['*'] } },
    ];
    return guarded(program, { config: { routes, recording: { samplePercent: 100, maxBodyBytes: 100 } } });
  });
  const tokenOf = (sub: string) => issuers.sign('main', key, 'ES256', { sub });

  test.each<[string, Record<string, string>, number]>([
    ['/feed', from('same-origin'), 200],
    ['/feed', from('none'), 200],
    ['/feed', {}, 200],
    ['/feed', from('cross-site'), 403],
    ['/feed', from('same-site', FRIEND), 403],
    ['/feed', { origin: OWN }, 200],
    ['/feed', { origin: STRANGER }, 403],
    ['/feed', { origin: `${OWN}.example.org` }, 403],
    ['/feed', { origin: 'null' }, 403],
    ['/feed', { referer: `${OWN}/cart` }, 200],
    ['/feed', { referer: `${STRANGER}/shop.example.com` }, 403],
    ['/secure', { origin: OWN }, 200],
    ['/secure', { origin: 'http://shop.example.com' }, 403],
    ['/shared', from('same-site', FRIEND), 200],
    ['/shared', from('same-site', STRANGER), 403],
    ['/listed', from('same-site', FRIEND), 403],
    ['/public', from('cross-site', STRANGER), 403],
    ['/page', LINK, 200],
    ['/page', { ...LINK, 'sec-fetch-dest': 'iframe' }, 403],
    ['/page', { ...from('cross-site'), 'sec-fetch-mode': 'no-cors', 'sec-fetch-dest': 'script' }, 403],
    ['/form', LINK, 403],
    ['/feed', LINK, 403],
    ['/header', from('same-origin'), 401],
  ])('on %s, the cookie with %j gets %i', async (path, more, status) => {
    const cookie = `theme=dark; id=${await tokenOf('ada')}`;
    const request = { path, headers: { host: 'shop.example.com', cookie, ...more } };
    const response = await (status === 200 ? pod().public.call(request) : expectRefusal(pod(), status, request));
    expect([response.status, response.json.subject]).toEqual([status, status === 200 ? 'ada' : undefined]);
  });

  test('a bearer token comes first, from any site', async () => {
    const headers = { ...bearer(await tokenOf('bob')), cookie: `id=${await tokenOf('ada')}`, ...from('cross-site') };
    expect((await pod().public.call({ path: '/feed', headers })).json.subject).toBe('bob');
    await expectRefusal(pod(), 401, { path: '/feed', headers: { ...headers, ...bearer('a.b.c') } });
  });

  test('the cookie has its exact name, and one value', async () => {
    const [ada, bob] = await Promise.all(['ada', 'bob'].map(tokenOf));
    for (const cookie of [`id="${ada}"`, `id=${ada}; id=${ada}`, `id=; a=b=c;id=${ada}`]) {
      expect((await pod().public.call({ path: '/feed', headers: { cookie } })).json.subject).toBe('ada');
    }
    for (const cookie of [`ID=${ada}`, `sid=${ada}`, `a=id=${ada}`, `id=${bob}; id=${ada}`, `id=${ada}x`, 'id']) {
      await expectRefusal(pod(), 401, { path: '/feed', headers: { cookie } });
    }
    expect((await expectRefusal(pod(), 401, { path: '/feed' })).json.error).toContain('or in the cookie id');
  });

  test('the token reaches neither the log nor a recording', async () => {
    await pod().public.call({ id: 'kept', path: '/feed', headers: { cookie: `id=${await tokenOf('ada')}` } });
    const { recording } = await pod().logged({ callId: 'kept', message: 'Recorded a call' });
    expect(recording).toMatchObject({ passedAuth: true, request: { headers: { cookie: 'REDACTED' } } });
    expect(JSON.stringify(pod().lines)).not.toContain('eyJ');
  });
}
