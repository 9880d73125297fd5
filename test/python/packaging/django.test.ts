import { appendFileSync, cpSync } from 'node:fs';
import { join } from 'node:path';
import * as library from '../../../src';
import { start } from '../../local/support';
import { codeBlocks } from '../../support/markdown';
import { frameworksPython } from '../../support/python-frameworks';
import { run } from '../../support/run';
import { folderWith } from '../../support/synth';

const sample = (language: string, word: string): string =>
  codeBlocks('docs/frameworks.md', language).find((code) => code.includes(word))!;

test("the manual's recipe for Django serves a page, and the static file that it names", async () => {
  const folder = folderWith({ '.git/HEAD': '', '.gitignore': 'staticfiles/\ndb.sqlite3\n', 'db.sqlite3': '' });
  cpSync(join(__dirname, 'projects/django'), folder, { recursive: true });
  appendFileSync(join(folder, 'shop/settings.py'), sample('python', 'STATIC_ROOT'));
  await run(frameworksPython(), ['-B', '-m', 'django', 'collectstatic', '--noinput', '--settings=shop.settings'], {
    cwd: folder,
  });

  const app = await start((chart) => {
    library.Cluster.configure(chart, { imageRepository: 'example.com/shop' });
    const recipe = sample('ts', 'shop/wsgi.py').replace("fromAsset('shop'", 'fromAsset(folder');
    const names = '{ Code, Function, HandlerStyle, Runtime }, chart, folder';
    const target = new Function(names, `return ${recipe}`)(library, chart, folder);
    new library.Trigger(chart, 'site', { source: library.Source.http({ host: 'shop.example.com' }), target });
  });
  const get = (path: string) => app.request(path, { headers: { host: 'shop.example.com' } });

  const page = await get('/');
  expect(page).toMatchObject({ status: 200, body: expect.stringMatching(/^\/static\/site\.\w{12}\.css$/) });
  expect(await get(page.body as string)).toMatchObject({
    status: 200,
    body: 'body { color: teal; }\n',
    headers: { 'cache-control': expect.stringContaining('immutable') },
  });
}, 120_000);
