import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { brokenLinks, codeBlocks, MANUAL } from '../support/markdown';
import { EXAMPLES, ROOT, run } from '../support/run';

const MAX_WORDS = 40_000;
const PAGES = [...MANUAL, 'CHANGELOG.md', 'CONTRIBUTING.md', 'API.md', 'examples/README.md', 'examples/shop/README.md'];
/** Flags that the manual names, of kubectl, npm and the like. */
const FOREIGN_FLAGS = ['--config', '--connect-to', '--no-deps', '--no-dev', '--server-side'];

const textOf = (page: string): string => readFileSync(join(ROOT, page), 'utf8');
const helps = new Map<string, Promise<string>>();

function helpOf(command: string[]): Promise<string> {
  const key = command.join(' ');
  if (!helps.has(key)) helps.set(key, run(process.execPath, [join(ROOT, 'dist/cli/main.js'), ...command, '--help']));
  return helps.get(key)!;
}

/** This command, and all below it. */
async function commandsOf(command: string[]): Promise<string[][]> {
  const listed = (await helpOf(command)).match(
    /(?<=^ {2})[a-z][a-z-]*(?= \[options\])|(?<=^ {2})(secret|queues|runs|dead-letters)\b/gm,
  );
  const found = [command];
  for (const name of listed ?? []) found.push(...(await commandsOf([...command, name])));
  return found;
}

test(`the manual has at most ${MAX_WORDS} words, as \`wc -w\` counts them`, () => {
  expect(MANUAL.flatMap((page) => textOf(page).match(/\S+/g)).length).toBeLessThanOrEqual(MAX_WORDS);
});

test('every link leads to a file, and to a heading in it', () => {
  expect(
    brokenLinks(
      ROOT,
      PAGES.filter((page) => page !== 'API.md'),
    ),
  ).toEqual([]);
});

test('every page that a doc comment names exists', () => {
  const named = textOf('API.md').match(/(?<=[[(])docs\/[\w-]+\.md/g)!;
  expect(named.filter((page) => !MANUAL.includes(page))).toEqual([]);
});

test("the README lists every page, and the examples' README every example", () => {
  const unlisted = (index: string, paths: string[]) => paths.filter((path) => !textOf(index).includes(`](${path}`));
  expect(unlisted('README.md', [...MANUAL.slice(1), 'examples/README.md'])).toEqual([]);
  expect(unlisted('examples/README.md', EXAMPLES)).toEqual([]);
});

test('every command that is shown has the flags that it is shown with', async () => {
  const blocks = PAGES.flatMap((page) => [...codeBlocks(page, 'sh'), ...codeBlocks(page, 'yaml')]);
  const pattern = /\bcdk8s-fn ((?:secret|dead-letters|queues|runs) [a-z]+|[a-z]+)([^#|>\n]*)/g;
  const calls = [...blocks.join('').matchAll(pattern)];
  expect(calls.length).toBeGreaterThan(10);
  for (const [, name, rest] of calls) {
    const shown = [...name.split(' '), ...(rest.match(/(?<= )--?[a-z][a-z-]*/gi) ?? [])];
    expect((await helpOf(name.split(' '))).split(/[\s,]+/)).toEqual(expect.arrayContaining(shown));
  }
}, 120_000);

test('the manual lists every command, and names no flag that none has', async () => {
  const commands = await commandsOf([]);
  expect(commands.length).toBeGreaterThan(20);
  const names = commands.flatMap((command) => (command.length === 1 ? command : []));
  expect(names.filter((name) => !textOf('docs/cli.md').includes(`\`${name}\``))).toEqual([]);

  const known = [...FOREIGN_FLAGS, ...(await Promise.all(commands.map(helpOf))).join().split(/[\s,]+/)];
  const prose = MANUAL.map((page) => textOf(page).replace(/^```.*?^```/gms, '')).join();
  const flags = [...prose.matchAll(/`(?:(?:npx )?cdk8s-fn )?(?!npm |npx |node )[a-z -]*?(--[a-z][a-z-]+)/g)];
  expect(flags.length).toBeGreaterThan(20);
  expect(flags.map(([, flag]) => flag).filter((flag) => !known.includes(flag))).toEqual([]);
}, 120_000);
