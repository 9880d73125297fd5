import { existsSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { codeBlocks } from '../../support/markdown';
import { projectWith } from '../../support/project';
import { ROOT } from '../../support/run';
import { call, eventually, REGISTRY, useNamespace } from '../cluster';

const BUILT = join(ROOT, '.cache/node-frameworks');
const { namespace, kubectl, cli } = useNamespace('frameworks');
const recipes = codeBlocks('docs/frameworks.md', 'ts').filter((code) => /fromAsset\('(site|api)\//.test(code));
const hostOf = (name: string) => `${name}.${namespace}.localhost`;

const MAIN = `
  import { App, Chart } from 'cdk8s';
  import { Cluster, Code, Function, HandlerStyle, JobFunction, Runtime, Source, Trigger } from 'cdk8s-fn';
  import { Secret } from 'cdk8s-plus-27';
  import { Postgres } from './postgres';
  const app = new App();
  Cluster.configure(app, { imageRepository: '${REGISTRY}/${namespace}' });
  const chart = new Chart(app, 'app');
  const runtime = Runtime.node({ image: '${REGISTRY}/node:1' });
  ${recipes.join('\n')}
  const [site, api] = ['site', 'api'].map((id) => chart.node.findChild(id) as Function);
  const secret = Secret.fromSecretName(chart, 'password', 'password');
  const database = new Postgres(chart, 'postgres', { password: { secret, key: 'value' } });
  [api, migrate].forEach((client) => database.grantConnect(client));
  migrate.node.addDependency(database);
  new Trigger(chart, 'to-site', { source: Source.http({ host: '${hostOf('site')}' }), target: site });
  new Trigger(chart, 'to-api', { source: Source.http({ host: '${hostOf('api')}' }), target: api });
  app.synth();`;

let applied: Awaited<ReturnType<typeof cli>>;

beforeAll(async () => {
  if (!existsSync(BUILT)) throw new Error('The apps are not built. Run test/e2e/frameworks/install.');
  const cwd = projectWith({
    'cdk8s.yaml': 'app: node --import tsx main.ts',
    'package.json': '{ "name": "frameworks" }',
    'main.ts': MAIN,
    'postgres.ts': readFileSync(join(ROOT, 'examples/shop/postgres.ts')),
  });
  for (const name of ['site', 'api']) symlinkSync(join(BUILT, name), join(cwd, name));
  const env = {
    npm_config_offline: 'true',
    npm_config_cache: join(BUILT, 'npm-cache'),
    npm_config_registry: readFileSync(join(BUILT, 'npm-registry'), 'utf8').trim(),
  };
  await kubectl('create', 'secret', 'generic', 'password', '--from-literal=value=only-for-this-test');
  applied = await cli(['apply', '--yes'], { cwd, env });
  if (applied.status !== 0) throw new Error(applied.stdout + applied.stderr);
}, 300_000);

test("NestJS reads the table that TypeORM's migration made", async () => {
  expect(applied.stdout + applied.stderr).toContain('Applied 1 migrations');
  await eventually(async () => expect((await call(hostOf('api'), '/users')).body).toBe('[{"name":"Ada"}]'));
});

test('Next.js renders, serves its files, takes a POST and regenerates a page', async () => {
  const get = (path: string) => call(hostOf('site'), path);
  await eventually(async () => expect((await get('/?name=Ada')).body).toContain('<h1>Hello Ada</h1>'));
  const [script] = /\/_next\/static\/[^"]+\.js/.exec((await get('/')).body)!;
  expect(await get(script)).toMatchObject({ status: 200 });
  expect((await get('/.well-known/security.txt')).body).toBe('Contact: nobody');
  expect((await call(hostOf('site'), '/echo', { method: 'POST', body: '[1]' })).body).toBe('{"got":[1]}');

  const built = /at \d+/.exec(readFileSync(join(BUILT, 'site/.next/server/app/clock.html'), 'utf8'))![0];
  await eventually(async () => expect(/at \d+/.exec((await get('/clock')).body)![0]).not.toBe(built));
});
