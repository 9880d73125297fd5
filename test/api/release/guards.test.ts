import { execFileSync } from 'node:child_process';
import { cpSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Kind } from '../../../src/contract/kinds';
import { served } from '../../../src/kube/client/resources';
import * as runner from '../../../src/runner';
import { folderWith, runCli } from '../../runner/support/cli';
import { configMap, manifestsOf, namespace, withMetadata } from '../../runner/support/objects';
import { failureOf } from '../../runner/support/sandbox';
import { KUBECONFIG } from '../support/api-server';
import { box } from '../support/world';

/** The guards know a function by its label, so a ConfigMap can stand for one. */
const functionsIn = (place: string, ids: readonly string[], version = 1) =>
  ids.map((name) =>
    withMetadata(configMap(name, { version: String(version) }), {
      namespace: place,
      labels: { 'cdk8s-fn/function': name },
    }),
  );
async function names(place = box.namespace): Promise<string[]> {
  const { items } = await box.api.list(
    { resource: served(Kind.CONFIG_MAP), namespace: place },
    { labelSelector: 'cdk8s-fn/function' },
  );
  return items.map(({ metadata }) => metadata.name);
}
const cli = (cwd: string, ...args: string[]) => runCli(args, { cwd, env: { KUBECONFIG } });
const git = (cwd: string, ...args: string[]) =>
  execFileSync('git', ['-c', 'user.name=test', '-c', 'user.email=test@example.com', ...args], { cwd, stdio: 'pipe' });

/** A project named "app", which synthesizes by copying its charts. */
function projectOf(charts: Record<string, object[]>): string {
  const files = Object.entries(charts).map(([id, objects]) => [`charts/${id}.k8s.yaml`, objects]);
  return folderWith({
    'cdk8s.yaml': 'app: cp charts/* "$CDK8S_OUTDIR"',
    'package.json': { name: 'app' },
    ...Object.fromEntries(files),
  });
}

const project = (functions: string[], version = 1) =>
  projectOf({ main: functionsIn(box.namespace, functions, version) });
const edit = (folder: string, functions: string[], version = 2) =>
  writeFileSync(join(folder, 'charts/main.k8s.yaml'), JSON.stringify(functionsIn(box.namespace, functions, version)));

function committed(folder: string, remote?: string): string {
  git(folder, 'init', '--quiet');
  git(folder, 'add', '.');
  git(folder, 'commit', '--quiet', '--no-gpg-sign', '--message', folder);
  if (remote) git(folder, 'remote', 'add', 'origin', remote);
  return folder;
}

function cloneOf(folder: string, remote: string, ...flags: string[]): string {
  const clone = folderWith();
  git(clone, 'clone', '--quiet', ...flags, `file://${folder}`, '.');
  git(clone, 'remote', 'set-url', 'origin', remote);
  return clone;
}

const applyFrom = async (directory: string, options: Partial<runner.ApplyOptions> = {}) =>
  runner.apply(box.cluster, { release: 'app', manifests: await runner.synthesize({ directory }), ...options });
const REFUSED = { code: 1, stderr: expect.stringMatching(/may belong to another project.*--same-project/s) };

describe('two projects of one name', () => {
  test('another repository can neither apply, roll back nor destroy, even with the same functions', async () => {
    const first = committed(project(['a', 'b']));
    await applyFrom(first);
    edit(first, ['a', 'b']);
    await applyFrom(first);
    const second = committed(project(['a', 'b'], 3));

    expect(await cli(second, 'apply', '--yes')).toMatchObject(REFUSED);
    expect((await cli(second, 'diff')).stderr).toMatch(/apply would refuse this.*another git repository/);
    expect(await cli(second, 'rollback', '--yes', '-n', box.namespace)).toMatchObject(REFUSED);
    expect(await cli(second, 'destroy', '--yes', '-n', box.namespace)).toMatchObject(REFUSED);
    const [rounds, stop] = [new Array<runner.WatchRound>(), new AbortController()];
    await runner.watch(box.cluster, {
      release: 'app',
      manifests: await runner.synthesize({ directory: second }),
      signal: stop.signal,
      onRound: (round) => rounds.push(round) && stop.abort(),
    });
    expect(rounds).toMatchObject([{ status: 'failed', error: { code: 'refused' } }]);
    expect(await box.history()).toHaveLength(2);

    expect(await cli(second, 'apply', '--yes', '--same-project')).toMatchObject({ code: 0 });
    expect(await cli(first, 'apply', '--yes')).toMatchObject(REFUSED);
    expect(await cli(second, 'destroy', '--yes')).toMatchObject({ code: 0 });
  });

  test('a release with no recorded project is told by its functions', async () => {
    await box.apply(functionsIn(box.namespace, ['hello', 'orders']));
    const other = project(['hello', 'billing']);
    expect((await failureOf(applyFrom(other))).message).toMatch(
      /lacks 1 of its 2 functions \(orders\).*`sameProject`/s,
    );
    expect(await cli(other, 'destroy', '--yes', '-n', box.namespace)).toMatchObject(REFUSED);
    expect((await failureOf(box.apply(functionsIn(box.namespace, ['billing'])))).code).toBe('refused');
    expect(await names()).toEqual(['hello', 'orders']);

    const own = project(['hello', 'orders'], 2);
    await applyFrom(own);
    edit(own, ['renamed']);
    await applyFrom(own);
    expect(await names()).toEqual(['renamed']);
  });

  test("a clone, CI's shallow one, a fork and a moved folder go on", async () => {
    const first = committed(project(['a', 'b', 'c']), 'git@example.com:acme/app.git');
    await applyFrom(first);
    const ci = cloneOf(first, 'https://token@example.com/Acme/app', '--depth=1');
    edit(ci, ['d', 'e', 'f']);
    await applyFrom(ci);
    const fork = cloneOf(first, 'git@example.com:someone/fork.git');
    edit(fork, ['d', 'e', 'g']);
    await applyFrom(fork);
    const moved = join(folderWith(), 'moved');
    renameSync(fork, moved);
    edit(moved, ['h']);
    await applyFrom(moved);
    expect(await names()).toEqual(['h']);
  });

  test('in one repository, a second folder is refused and a moved one is not', async () => {
    const top = folderWith();
    for (const name of ['one', 'two']) cpSync(project(['a'], name.length), join(top, name), { recursive: true });
    committed(top);
    await applyFrom(join(top, 'one'));
    edit(join(top, 'two'), ['a']);
    expect((await failureOf(applyFrom(join(top, 'two')))).message).toContain('another folder of this one');
    renameSync(join(top, 'one'), join(top, 'moved'));
    edit(join(top, 'moved'), ['a']);
    expect((await applyFrom(join(top, 'moved'))).status).toBe('changed');
  });
});

describe('staging and production', () => {
  const production = () => `${box.namespace}-production`;
  async function stages(): Promise<string> {
    await runner.apply(box.cluster, {
      release: 'namespaces',
      namespace: box.namespace,
      manifests: manifestsOf([namespace(production())]),
    });
    return projectOf({
      staging: functionsIn(box.namespace, ['prices']),
      production: functionsIn(production(), ['prices', 'audit']),
    });
  }

  test('production does not join the release of staging', async () => {
    const cwd = await stages();
    const refused = {
      code: 1,
      stderr: expect.stringMatching(new RegExp(`two stages.*--chart production -n ${production()}.*--all-stages`)),
    };
    expect(await cli(cwd, 'apply', '--yes', '-n', box.namespace)).toMatchObject(refused);
    expect(await cli(cwd, 'apply', '--yes', '-n', box.namespace, '--chart', 'staging')).toMatchObject({ code: 0 });
    expect(await cli(cwd, 'apply', '--yes', '-n', box.namespace)).toMatchObject(refused);
    expect(await cli(cwd, 'apply', '--yes', '-n', box.namespace, '--chart', 'production')).toMatchObject(refused);
    expect(await names(production())).toEqual([]);
  });

  test('a release that has both is not destroyed until production has moved out', async () => {
    const cwd = await stages();
    await applyFrom(cwd, { namespace: box.namespace, allStages: true });
    expect((await applyFrom(cwd, { namespace: box.namespace })).plan.refusals).toEqual([]);
    const { code, stderr } = await cli(cwd, 'destroy', '--yes', '-n', box.namespace);
    expect([code, await names()]).toEqual([1, ['prices']]);

    const advice = /"cdk8s-fn (apply [^"]*)"/.exec(stderr)![1];
    expect(await cli(cwd, ...advice.split(' '), '--yes')).toMatchObject({ code: 0 });
    expect(await cli(cwd, 'destroy', '--yes', '-n', box.namespace)).toMatchObject({ code: 0 });
    expect([await names(), await names(production())]).toEqual([[], ['audit', 'prices']]);
  });

  test('one app may span namespaces', async () => {
    await stages();
    const cwd = projectOf({ api: functionsIn(box.namespace, ['api']), data: functionsIn(production(), ['worker']) });
    expect((await applyFrom(cwd, { namespace: box.namespace })).status).toBe('changed');
  });
});
