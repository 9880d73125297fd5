import type { Outcome } from '../../../src/runner';
import { claim, configMap, deployment, manifestsOf, secret } from '../../runner/support/objects';
import { failureOf } from '../../runner/support/sandbox';
import { writeOf } from '../support/fault-proxy';
import { box, proxy } from '../support/world';

const version = (key: string) => configMap('settings', { key });
const current = async () => (await box.get(version(''))).data.key;
const statuses = async () =>
  (await box.history()).map(({ status, rollbackTo }) => (rollbackTo ? `${status} to ${rollbackTo}` : status));
/** No Deployment becomes ready here. */
const briefly = { wait: true, timeoutMs: 300 };

describe('a failed apply', () => {
  test('returns to the last good revision, having pruned nothing', async () => {
    await box.apply([version('1'), configMap('old')]);
    const { uid } = (await box.get(configMap('old'))).metadata;
    const error = await failureOf(box.apply([version('2'), deployment('web')], briefly));
    expect(error).toMatchObject({
      code: 'not-ready',
      message: expect.stringMatching(/web was not ready after 0.3 s.*Rolled back to revision 1\.$/s),
    });
    expect([await current(), await box.names(deployment('')), (await box.get(configMap('old'))).metadata.uid]).toEqual([
      '1',
      [],
      uid,
    ]);
    expect(await statuses()).toEqual(['succeeded', 'failed', 'succeeded to 1']);
  });

  test('returns to it when a write is denied', async () => {
    await box.apply([version('1')]);
    proxy.on(writeOf('deployments'), (exchange) =>
      exchange.fail(403, { message: 'admission webhook denied the request' }),
    );
    expect(
      (await failureOf(box.apply([version('2'), deployment('web')], { cluster: proxy.cluster }))).message,
    ).toContain('admission webhook denied');
    expect(await current()).toBe('1');
    expect(proxy.objectWrites.filter((write) => write.includes('deployments'))).toHaveLength(1);
  });

  test('of one chart undoes that chart alone', async () => {
    const stable = manifestsOf([version('1')], 'stable');
    await box.apply([], { manifests: stable });
    await box.edit(version(''), { data: { key: 'by hand' } });
    expect(
      (
        await failureOf(
          box.apply([], {
            manifests: [...stable, ...manifestsOf([deployment('web')], 'new')],
            charts: ['new'],
            ...briefly,
          }),
        )
      ).message,
    ).toContain('was not ready after');
    expect([await current(), await box.names(deployment(''))]).toEqual(['by hand', []]);
  });

  test('that is the first removes what it created, but for claims', async () => {
    const { message } = await failureOf(box.apply([version('1'), claim('data'), deployment('web')], briefly));
    expect(message).toContain(
      `what this apply created was removed, except for PersistentVolumeClaim ${box.namespace}/data`,
    );
    expect([await box.names(version('')), await box.names(deployment(''))]).toEqual([[], []]);
  });

  test('does not remove what an earlier, unfinished one created', async () => {
    expect(
      (await failureOf(box.apply([version('1'), deployment('web')], { ...briefly, rollback: false }))).message,
    ).toContain('was not ready after');
    expect(
      (await failureOf(box.apply([version('2'), deployment('web'), configMap('new')], briefly))).message,
    ).toContain('was not ready after');
    expect([await current(), await box.names(version('')), await box.names(deployment(''))]).toEqual([
      '1',
      ['settings'],
      ['web'],
    ]);
  });

  test('stays in place on request, until a rollback', async () => {
    await box.apply([version('1')]);
    expect(
      (await failureOf(box.apply([version('2'), deployment('web')], { ...briefly, rollback: false }))).message,
    ).toContain('was not ready after');
    expect(await current()).toBe('2');
    await box.rollback();
    expect([await current(), await box.names(deployment(''))]).toEqual(['1', []]);
  });

  test('says so when it cannot be undone either', async () => {
    await box.apply([version('1')]);
    proxy.on(writeOf('configmaps'), (exchange) => exchange.pass());
    proxy.on(writeOf('configmaps'), (exchange) => exchange.fail(403, { message: 'frozen' }));
    const { message } = await failureOf(
      box.apply([version('2'), deployment('web')], { ...briefly, cluster: proxy.cluster }),
    );
    expect(message).toMatch(/web was not ready.*It could not be undone: .*frozen/s);
    expect(await statuses()).toEqual(['succeeded', 'failed', 'failed to 1']);
  });
});

test('a good change is not rolled back for an object that was broken before', async () => {
  await box.apply([version('1'), deployment('web')]);
  const { message } = await failureOf(box.apply([version('2'), deployment('web')], briefly));
  expect(message).toContain('Revision 2 is applied, but an object that it did not change is not ready');
  expect(await current()).toBe('2');
});

describe('rollback', () => {
  test('goes to the previous revision that differs, or to the one asked for', async () => {
    for (const key of ['1', '2', '3']) await box.apply([version(key)], { commit: `commit-${key}` });
    await box.edit(version(''), { data: { key: 'drift' } });
    await box.apply([version('3')]);
    expect(await box.rollback()).toMatchObject({ status: 'changed', revision: 5 });
    expect(await current()).toBe('2');
    await box.rollback({ revision: 1 });
    expect(await current()).toBe('1');
    expect((await box.history()).at(-1)).toEqual({
      number: 6,
      status: 'succeeded',
      time: expect.stringMatching(/^\d{4}-.*Z$/),
      user: 'admin',
      commit: 'commit-1',
      objects: 1,
      rollbackTo: 1,
    });
  });

  test('says what there is when there is nothing to return to', async () => {
    expect((await failureOf(box.rollback())).message).toContain('There is no release "app"');
    await box.apply([version('1')]);
    expect((await failureOf(box.rollback())).message).toContain('no earlier good revision');
    expect((await failureOf(box.rollback({ revision: 7 }))).message).toBe('There is no revision 7. These are kept: 1.');
  });
});

test('history keeps ten revisions and the last good one, and no Secret beyond theirs', async () => {
  await box.apply([version('good')]);
  await box.apply([version('last good')]);
  proxy.on(writeOf('configmaps'), (exchange) => exchange.fail(403), Infinity);
  for (let index = 0; index < 11; index++) {
    expect(
      (await failureOf(box.apply([version(`bad ${index}`)], { cluster: proxy.cluster, rollback: false }))).message,
    ).toContain('injected');
  }
  expect((await box.history()).map(({ number }) => number)).toEqual([2, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13]);
  // One for each revision, the head and the inventory.
  expect(await box.names(secret('', {}))).toHaveLength(13);
});

test.each<[string, () => Promise<Outcome>]>([
  ['a rollback', () => box.rollback()],
  ['the next apply', () => box.apply([version('1')])],
  ['a destroy', () => box.destroy()],
])('what a failed apply adopted and left in place survives %s', async (_, operation) => {
  const theirs = configMap('theirs');
  await box.create(theirs);
  await box.apply([version('1')]);
  expect(
    (
      await failureOf(
        box.apply([version('2'), theirs, deployment('web')], { ...briefly, adopt: true, rollback: false }),
      )
    ).message,
  ).toContain('was not ready after');
  expect((await operation()).plan.kept).toMatchObject([{ object: { name: 'theirs' } }]);
  expect([await box.get(theirs), await box.names(deployment(''))]).toMatchObject([theirs, []]);
});
