import { readFileSync } from 'node:fs';
import { request } from 'node:https';
import { join } from 'node:path';
import { Secret } from 'cdk8s-plus-27';
import { call, eventually, GATEWAY, useNamespace } from './cluster';
import { Auth, Source, Trigger } from '../../src';
import { run } from '../support/run';
import { fn, folderWith } from '../support/synth';

const { namespace, kubectl, apply } = useNamespace('tls');
const hostOf = (name: string) => `${name}.${namespace}.test`;
const headers = { 'x-api-key': 'the-long-key-of-bob' };
const [key, certificate] = ['key', 'crt'].map((extension) => join(folderWith({}), `tls.${extension}`));

beforeAll(async () => {
  const subject = ['-subj', '/CN=e2e', '-addext', `subjectAltName=DNS:${hostOf('*')}`];
  await run('openssl', [
    'req',
    '-x509',
    '-newkey',
    'rsa:2048',
    '-nodes',
    '-keyout',
    key,
    '-out',
    certificate,
    ...subject,
  ]);
  await kubectl('create', 'secret', 'tls', 'certificate', `--key=${key}`, `--cert=${certificate}`);
  await kubectl('create', 'secret', 'generic', 'keys', `--from-literal=bob=${headers['x-api-key']}`);
  await apply((chart) => {
    const target = fn(chart);
    const auth = Auth.apiKey(Secret.fromSecretName(chart, 'keys', 'keys'));
    const tlsSecret = Secret.fromSecretName(chart, 'certificate', 'certificate');
    const sources = {
      ingress: { tlsSecret },
      gateway: { gateway: GATEWAY },
      // Traefik then serves this route with TLS, on the same port as the plain ones.
      secure: { tlsSecret, annotations: { 'traefik.ingress.kubernetes.io/router.tls': 'true' } },
    };
    for (const [name, options] of Object.entries(sources)) {
      new Trigger(chart, name, { source: Source.http({ host: hostOf(name), auth, ...options }), target });
    }
  });
}, 180_000);

test.each(['ingress', 'gateway'])('through the %s, plain HTTP is redirected, whatever it claims', (name) =>
  eventually(async () => {
    const claiming = { ...headers, 'x-forwarded-proto': 'https' };
    expect(await call(hostOf(name), '/a?b=1', { headers: claiming })).toMatchObject({
      status: 308,
      headers: { location: `https://${hostOf(name)}/a?b=1` },
    });
  }),
);

test('over TLS the route is served, and guarded', async () => {
  const { hostname, port } = new URL(process.env.E2E_INGRESS_URL ?? 'http://127.0.0.1');
  const host = hostOf('secure');
  const statusWith = (given: object) =>
    new Promise((resolve, reject) => {
      const tls = { servername: host, ca: readFileSync(certificate) };
      request({ hostname, port: port || 80, headers: { host, ...given }, ...tls }, (response) =>
        resolve(response.resume().statusCode),
      )
        .on('error', reject)
        .end();
    });
  await eventually(async () => expect([await statusWith(headers), await statusWith({})]).toEqual([200, 401]));
});
