import { join } from 'node:path';
import { App, Chart } from 'cdk8s';
import { Cluster, Code, Function, Runtime } from '../../src';
import { IMAGE_BUILDS, ImageBuild } from '../../src/contract/image-build';
import { blocksOf, fileNameOf } from '../support/markdown';
import { run } from '../support/run';
import { folderWith } from '../support/synth';

jest.setTimeout(900_000);

const samples = blocksOf('docs/frameworks.md').filter(({ code }) => /^\/\/ (prisma\/|functions\/users)/.test(code));
// Prisma's command line would otherwise download the engine for migrations, and look for a newer version of itself.
const env = { PRISMA_SCHEMA_ENGINE_BINARY: process.execPath, CHECKPOINT_DISABLE: '1' };

/** Calls the handler of a bundle, beside a Postgres in the same process. */
const CALLER = `
  import { PGlite } from '@electric-sql/pglite';
  import { PGLiteSocketServer } from '@electric-sql/pglite-socket';
  const db = await PGlite.create();
  await db.exec(\`create table "User" as select 1 as id, 'Ada' as name\`);
  await new PGLiteSocketServer({ db, path: process.cwd() + '/.s.PGSQL.5432' }).start();
  process.env.DATABASE_URL = 'postgresql://postgres@localhost/postgres?host=' + process.cwd();
  const bundle = await import(process.argv[2]);
  console.log(JSON.stringify(await (bundle.default ?? bundle).handler()));
  process.exit(0);`;

test("the files that Prisma's recipe ships can query a database, away from the project", async () => {
  const cwd = folderWith({
    ...Object.fromEntries(samples.map(({ code }) => [fileNameOf(code), code])),
    'package.json': JSON.stringify({
      dependencies: { '@prisma/client': '7.10.1', '@prisma/adapter-pg': '7.10.1' },
      devDependencies: { prisma: '7.10.1', '@electric-sql/pglite': '0.4.3', '@electric-sql/pglite-socket': '0.1.3' },
    }),
    'call.mjs': CALLER,
  });
  await run('npm', ['install', '--ignore-scripts', '--prefer-offline', '--no-audit', '--no-fund'], { cwd });
  await run('npx', ['prisma', 'generate'], { cwd, env });

  const app = new App() as App & { [IMAGE_BUILDS]: Map<string, ImageBuild> };
  Cluster.configure(app, { imageRepository: 'example.com/shop' });
  const code = Code.fromAsset(join(cwd, 'functions/users'), { exclude: ['/generated/prisma'] });
  new Function(new Chart(app, 'app'), 'users', { code, runtime: Runtime.NODE_24 });
  app.synthYaml();
  const [{ files, dependencies }] = app[IMAGE_BUILDS].values();
  expect(dependencies).toBeUndefined();

  const pod = folderWith(Object.fromEntries(files as Array<[string, Buffer]>));
  const [entry] = files.find(([path]) => /^bundle\.[cm]js$/.test(path))!;
  expect(await run(process.execPath, ['call.mjs', join(pod, entry)], { cwd })).toBe('[{"id":1,"name":"Ada"}]\n');
});
