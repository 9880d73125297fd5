import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { Secret } from 'cdk8s-plus-27';
import { SignJWT } from 'jose';
import { call, eventually, useNamespace } from './cluster';
import { Auth, Cluster, Code, HandlerStyle, Runtime, Source, Trigger } from '../../src';
import { bearer, ecKey, jwkOf, secondsFromNow } from '../runtime/auth/issuer';
import { frameworksPython } from '../support/python-frameworks';
import { run } from '../support/run';
import { fn, folderWith } from '../support/synth';

const { namespace, kubectl, apply } = useNamespace('web');
const key = ecKey('a');
const addressOf = (name: string) => `http://${name}.${namespace}.svc`;
const hostOf = (name: string) => `${name}.${namespace}.test`;

/** The issuer of tokens, and a collector that logs the names of its spans. */
const INFRA = `exports.handler = ({ data, http }) => {
  if (http.path === '/keys') return { keys: [${JSON.stringify(jwkOf(key))}] };
  for (const { resource, scopeSpans } of data.resourceSpans) {
    for (const span of scopeSpans[0].spans) console.log('span', resource.attributes[0].value.stringValue, span.name);
  }
};`;

/** Flask and what it needs, less compiled files, beside the test's app. */
async function flaskFolder(): Promise<string> {
  const folder = folderWith({});
  cpSync(join(__dirname, '../python/web-apps/apps'), folder, { recursive: true });
  const packages = (await run(frameworksPython(), ['-c', 'import site; print(site.getsitepackages()[0])'])).trim();
  for (const name of ['flask', 'werkzeug', 'jinja2', 'markupsafe', 'itsdangerous', 'click', 'blinker']) {
    cpSync(join(packages, name), join(folder, name), {
      recursive: true,
      filter: (path) => !/\.(?!py$)\w+$/.test(path),
    });
  }
  return folder;
}

beforeAll(async () => {
  const flask = await flaskFolder();
  await apply((chart) => {
    Cluster.configure(chart, { tracing: { endpoint: addressOf('infra') }, tlsInFront: true });
    fn(chart, 'infra', { code: Code.fromInline(INFRA), env: { OTEL_SDK_DISABLED: 'true' } });
    const apps = {
      express: fn(chart, 'express', {
        code: Code.fromAsset(join(__dirname, '../runtime/web-apps/apps/express.cjs')),
        handlerStyle: HandlerStyle.NODE_HTTP,
      }),
      flask: fn(chart, 'flask', {
        code: Code.fromAsset(flask, { entry: 'flask_app.py' }),
        runtime: Runtime.PYTHON_3_13,
        handlerStyle: HandlerStyle.WSGI,
      }),
    };
    const auths = {
      key: Auth.apiKey(Secret.fromSecretName(chart, 'keys', 'keys')),
      token: Auth.jwt({ issuer: 'urn:shop', audience: 'shop', jwksUrl: `${addressOf('infra')}/keys` }),
    };
    for (const [name, target] of Object.entries(apps)) {
      for (const [kind, auth] of Object.entries(auths)) {
        new Trigger(chart, `${name}-${kind}`, {
          source: Source.http({ host: hostOf(`${name}-${kind}`), auth }),
          target,
        });
      }
    }
  });
}, 240_000);

const answers = (route: string, headers: {}, status: number, body = '') =>
  eventually(async () =>
    expect(await call(hostOf(route), '/caller', { headers })).toMatchObject({
      status,
      body: expect.stringContaining(body),
    }),
  );

test.each(['express', 'flask'])('%s serves a token, and its span reaches the collector', async (name) => {
  const token = await new SignJWT({ iss: 'urn:shop', aud: 'shop', sub: 'ada', exp: secondsFromNow(600) })
    .setProtectedHeader({ alg: 'ES256' })
    .sign(key.privateKey.export({ format: 'jwk' }));
  await answers(`${name}-token`, bearer(token), 200, '"ada"');
  await answers(`${name}-token`, bearer(`${token.slice(0, -8)}AAAAAAAA`), 401);
  await eventually(async () => expect(await kubectl('logs', 'deployment/infra')).toContain(`span ${name} GET /`));
});

test('a route is closed until its Secret exists, and then opens with no restart', async () => {
  const headers = { 'x-api-key': 'the-long-key-of-bob' };
  for (const name of ['express', 'flask']) await answers(`${name}-key`, headers, 503, 'no keys');
  await kubectl('create', 'secret', 'generic', 'keys', '--from-literal=bob=the-long-key-of-bob');
  // A change to a pod makes the kubelet refresh its volumes now, and not at its next round.
  await eventually(async () => {
    await kubectl('annotate', 'pods', '--all', '--overwrite', `refresh=${Date.now()}`);
    for (const name of ['express', 'flask']) {
      expect((await call(hostOf(`${name}-key`), '/caller', { headers })).body).toContain('"bob"');
    }
  }, 150);
}, 180_000);
