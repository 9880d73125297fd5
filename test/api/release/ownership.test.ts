import { configMap, deployment, httpRoute, ingress, withMetadata } from '../../runner/support/objects';
import { actionsOf, failureOf } from '../../runner/support/sandbox';
import { kubectl } from '../support/api-sandbox';
import { box } from '../support/world';

describe("an object of another's", () => {
  const helm = { annotations: { 'meta.helm.sh/release-name': 'legacy' } };

  test.each<[string, () => Promise<unknown>]>([
    ['release "other" in namespace', () => box.apply([configMap('one')], { release: 'other' })],
    ['Helm release "legacy"', () => box.create(withMetadata(configMap('one'), helm), 'helm')],
    ['kubectl-client-side-apply', () => kubectl(box, ['apply'], [configMap('one')])],
  ])('is refused, and said to belong to %s', async (owner, create) => {
    await create();
    const error = await failureOf(box.apply([configMap('one', { key: 'ours' })]));
    expect(error).toMatchObject({ code: 'refused', message: expect.stringContaining(`belongs to ${owner}`) });
    expect((await box.get(configMap('one'))).data).toEqual({ key: 'value' });
    expect((await box.diff([configMap('one')])).refusals).toMatchObject([{ option: 'adopt' }]);
  });

  test('loses, once adopted, the fields that kubectl set and the manifest lacks, as the plan says', async () => {
    await kubectl(box, ['apply'], [configMap('one', { kept: '1', dropped: '1' })]);
    const { plan } = await box.apply([configMap('one', { kept: '1' })], { adopt: true });
    expect(plan.changes[0].notes.join()).toMatch(/removed or reset to their defaults: data\.dropped\.$/);
    const { data, metadata } = await box.get(configMap('one'));
    expect(data).toEqual({ kept: '1' });
    expect(Object.keys(metadata.annotations)).toEqual(['cdk8s-fn/owner']);
  });

  test("of a release of the same name suggests that release's namespace", async () => {
    const shared = withMetadata(configMap('one'), { namespace: box.namespace });
    await box.apply([shared]);
    const { message } = await failureOf(box.apply([shared, configMap('two')], { namespace: 'default' }));
    expect(message).toContain(`or -n ${box.namespace} to update that release`);
  });

  test('is not pruned by the release that it was taken from', async () => {
    await box.apply([configMap('one')], { release: 'other' });
    await box.apply([configMap('one')], { adopt: true });
    await box.destroy({ release: 'other' });
    expect(await box.names(configMap(''))).toEqual(['one']);
  });

  test.each([
    ['first', []],
    ['later', [configMap('base')]],
  ])('is given back as it was when a %s apply fails', async (_, earlier) => {
    if (earlier.length > 0) await box.apply(earlier);
    const before = await box.create(withMetadata(configMap('one', { theirs: '1' }), helm), 'helm');
    expect(
      (
        await failureOf(
          box.apply([configMap('one', { ours: '1' }), deployment('web')], { adopt: true, wait: true, timeoutMs: 300 }),
        )
      ).message,
    ).toContain('was not ready after');
    expect(await box.get(configMap('one'))).toEqual(withMetadata(before, { resourceVersion: expect.any(String) }));
    await box.destroy();
    expect(await box.names(configMap(''))).toEqual(['one']);
  });

  test('is not deleted by the rollback of a later apply, if its adoption never succeeded', async () => {
    const failing = { adopt: true, wait: true, timeoutMs: 300 };
    await box.apply([configMap('base')]);
    await box.create(configMap('one'));
    expect(
      (await failureOf(box.apply([configMap('one'), deployment('web')], { ...failing, rollback: false }))).message,
    ).toContain('was not ready after');
    expect((await failureOf(box.apply([configMap('one'), deployment('web')], failing))).message).toContain(
      'was not ready after',
    );
    expect(await box.names(configMap(''))).toEqual(['base', 'one']);
    expect(await box.names(deployment(''))).toEqual([]);
  });
});

describe('a route of another release', () => {
  test('is refused on an Ingress, in any namespace, unless the path or the class differs', async () => {
    const host = `${box.namespace}.example.com`;
    await box.apply([ingress('theirs', host, '/shop', 'public')], {
      namespace: `${box.namespace}-2`,
      createNamespace: true,
    });
    const { message } = await failureOf(box.apply([ingress('ours', host, '/shop/')]));
    expect(message).toContain(
      `routes ${host}/shop, which Ingress ${box.namespace}-2/theirs of release "app" in namespace "${box.namespace}-2"`,
    );
    expect(
      actionsOf(await box.diff([ingress('a', host, '/shop/cart'), ingress('b', host, '/shop', 'internal')])),
    ).toHaveLength(2);
  });

  test('is refused on an HTTPRoute, unless the method differs', async () => {
    const route = (name: string, method: string) => httpRoute(name, `${box.namespace}.example.com`, { method });
    await box.apply([route('theirs', 'GET')], { release: 'other' });
    expect((await failureOf(box.diff([route('ours', 'GET')]))).code).toBe('refused');
    expect(actionsOf(await box.diff([route('ours', 'POST')]))).toEqual(['create HTTPRoute ours']);
  });
});
