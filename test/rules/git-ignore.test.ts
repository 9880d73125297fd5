import { execFileSync, spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { GitIgnores, patternFor } from '../../src/rules/git-ignore';
import { folderWith } from '../support/synth';

const FOLDERS = ['', 'a/', 'b/', 'a/a/', 'a/b/', 'a/b/a/'];
const FILES = FOLDERS.flatMap((folder) => ['x.js', 'y.json', '[id].js'].map((name) => folder + name));
const PATTERNS = ['a', 'b/', '/a', 'a/b', 'a/*', '*', '*/', '*.js', 'y.json', '/x.js', '**/b/*.json', 'b/**', '# a'];

test('agrees with git on seeded lists in nested folders', () => {
  let seed = 12;
  const pick = <T>(items: readonly T[]): T => items[(seed = (seed * 48271) % 2147483647) % items.length];
  const rounds = Array.from({ length: 150 }, (_, index) => `${index}/`);
  const list = () => Array.from({ length: pick([0, 1, 2, 3]) }, () => pick(['', '', '!']) + pick(PATTERNS)).join('\n');
  const paths = rounds.flatMap((round) => FILES.map((file) => round + file));
  const cwd = folderWith(
    Object.fromEntries([
      ...paths.map((path) => [path, '']),
      ...rounds.flatMap((round) => ['', 'a/', 'a/b/'].map((folder) => [`${round}${folder}.gitignore`, list()])),
    ]),
  );
  execFileSync('git', ['init', '--quiet'], { cwd });
  const { stdout } = spawnSync('git', ['-c', 'core.excludesFile=', 'check-ignore', '-z', '--stdin'], {
    cwd,
    input: paths.join('\0'),
    encoding: 'utf8',
  });
  const git = new GitIgnores();
  const ignored = paths.filter((path) => git.whyIgnored(join(cwd, path)));
  expect(ignored).toEqual(stdout.split('\0').filter(Boolean));
  expect(ignored.length).toBeGreaterThan(paths.length / 4);
});

test.each([
  ['in a repository', { 'app/.git/HEAD': '' }, false],
  ['in a worktree', { 'app/.git': 'gitdir: elsewhere' }, false],
  ['in a project with no repository', { 'app/cdk8s.yaml': '' }, false],
  ['in a project inside a repository', { 'app/cdk8s.yaml': '', '.git/HEAD': '' }, true],
])('whether a list one folder up counts %s', (_, files, counts) => {
  const root = folderWith({ '.gitignore': 'data.json', 'app/data.json': '', ...files });
  expect(new GitIgnores().whyIgnored(join(root, 'app/data.json')) !== undefined).toBe(counts);
});

test("one machine's own list does not count", () => {
  const root = folderWith({ '.git/info/exclude': '*', 'data.json': '' });
  expect(new GitIgnores().whyIgnored(join(root, 'data.json'))).toBeUndefined();
});

test.each(['[id].js', '!a', '#a', 'a*', 'a '])('the pattern for %j matches it alone', (name) => {
  const root = folderWith({ '.gitignore': patternFor(name) });
  const names = [name, `sub/${name}`, 'i.js', 'a', 'ab'];
  expect(names.filter((path) => new GitIgnores().whyIgnored(join(root, path)))).toEqual([name]);
});
