import { ApiServer, CONFIG_MAPS, kubernetesUpstream } from './support/api-server';
import { FAULTS_TIMEOUT_MS, survivesFaults } from './support/fault-scenario';
import { closeInputs, inputOf, readBatches } from './support/in-process';
import { type Call, Rig } from './support/rig';
import { until } from '../nats/support/system';

const WIDGETS = '/apis/example.com/v1/namespaces/ns/widgetry';
/** More than a JavaScript number can hold. */
const LARGE = '9007199254740993';

let server: ApiServer;
let rig: Rig | undefined;

beforeAll(async () => (server = await ApiServer.start()), 120_000);
afterAll(() => server?.stop());
afterEach(async () => {
  await Promise.all([rig?.stop(), closeInputs()]);
  rig = undefined;
});

const configMaps = (suite: string) => ({ apiVersion: 'v1', kind: 'ConfigMap', labels: { suite } });
const summaryOf = ({ headers }: Call) => `${String(headers['ce-type']).split('.').at(-1)} ${headers['ce-name']}`;

test("gives Knative's events for the kinds, namespaces and labels that it watches, and for nothing older", async () => {
  const labels = { suite: 'refs' };
  await server.putConfigMap('older', {}, labels);
  const resources = [configMaps('refs'), { apiVersion: 'v1', kind: 'Namespace', labels }];
  const source = await server.admit({ resources, namespaces: ['ns', 'far'] });
  rig = await Rig.start(source);

  await server.putConfigMap('unlabelled');
  await server.call('POST', '/api/v1/namespaces/default/configmaps', { metadata: { name: 'unwatched', labels } });
  const { metadata } = await server.putConfigMap('a', { step: '1' }, labels);
  await server.putConfigMap('a', { step: '2' }, labels);
  await server.call('DELETE', `${CONFIG_MAPS}/a`);
  const [added] = await rig.called(3);
  expect(rig.calls.map(summaryOf)).toEqual(['add a', 'update a', 'delete a']);
  expect(JSON.parse(added.body)).toEqual({ apiVersion: 'v1', kind: 'ConfigMap', namespace: 'ns', name: 'a' });
  expect(added.headers).toMatchObject({
    'content-type': 'application/json',
    'ce-id': `${metadata.uid}-${metadata.resourceVersion}`,
    'ce-type': 'dev.knative.apiserver.ref.add',
    'ce-source': server.url.origin,
    'ce-subject': '/apis/v1/namespaces/ns/configmaps/a',
    'ce-apiversion': 'v1',
    'ce-kind': 'ConfigMap',
    'ce-namespace': 'ns',
  });

  await server.call('POST', '/api/v1/namespaces/far/configmaps', { metadata: { name: 'b', labels } });
  await rig.called(4);
  await server.call('POST', '/api/v1/namespaces', { metadata: { name: 'team', labels } });
  await rig.called(5);
  expect(rig.calls.slice(3).map(({ headers }) => headers['ce-subject'])).toEqual([
    '/apis/v1/namespaces/far/configmaps/b',
    '/apis/v1/namespaces//namespaces/team',
  ]);

  // It goes on from its place, so it misses no version. A collection that is added starts with no events.
  await rig.connectors[0].stop();
  for (const step of ['1', '2']) await server.putConfigMap('older', { step }, labels);
  await server.call('DELETE', `${CONFIG_MAPS}/older`);
  const more = [...resources, { apiVersion: 'v1', kind: 'ServiceAccount' }];
  await rig.redeploy(await server.admit({ resources: more, namespaces: ['ns', 'far'] }));
  await rig.called(8);
  await server.call('POST', '/api/v1/namespaces/ns/serviceaccounts', { metadata: { name: 'newer' } });
  await rig.called(9);
  expect(rig.calls.slice(5).map(summaryOf)).toEqual(['update older', 'update older', 'delete older', 'add newer']);
});

test('waits for a kind, and makes up for versions that the API server has forgotten by comparing', async () => {
  const labels = { suite: 'whole' };
  const widgets = { apiVersion: 'example.com/v1', kind: 'Widget', plural: 'widgetry' };
  const putWidget = (name: string, size: string) =>
    server.call(
      'POST',
      WIDGETS,
      `{"apiVersion":"example.com/v1","kind":"Widget","metadata":{"name":"${name}"},"size":${size}}`,
    );
  rig = await Rig.start(await server.admit({ resources: [configMaps('whole'), widgets], wholeObjects: true }), {
    members: 0,
  });
  const early = await rig.launchConnector();
  await early.logged('cannot watch Widget: the API server has no \\"widgetry\\" of example.com/v1 in namespaces');
  await early.stop();

  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  await server.call('POST', '/apis/apiextensions.k8s.io/v1/customresourcedefinitions', {
    metadata: { name: 'widgetry.example.com' },
    spec: {
      group: 'example.com',
      scope: 'Namespaced',
      names: { kind: 'Widget', plural: 'widgetry' },
      versions: [{ name: 'v1', served: true, storage: true, schema }],
    },
  });
  await until(() => server.call('GET', WIDGETS));
  // More than a page of a listing.
  const untouched = Array.from({ length: 510 }, (_, index) => `untouched-${index}`);
  await Promise.all(
    [...untouched, 'changed', 'deleted', 'replaced'].map((name) => server.putConfigMap(name, {}, labels)),
  );
  await early.start().ready();
  await putWidget('watched', LARGE);
  const [watched] = await rig.called(1);
  expect(watched.headers['ce-type']).toBe('dev.knative.apiserver.resource.add');
  expect(watched.body).toContain(`"size":${LARGE}`);

  await early.stop();
  for (const step of ['1', '2']) await server.putConfigMap('changed', { step }, labels);
  for (const name of ['deleted', 'replaced']) await server.call('DELETE', `${CONFIG_MAPS}/${name}`);
  for (const name of ['replaced', 'zz-created']) await server.putConfigMap(name, {}, labels);
  await putWidget('listed', LARGE);
  await server.plane.killApiServer();
  await server.plane.startApiServer();
  await early.start().ready();
  await rig.called(7);
  await server.putConfigMap('changed', { step: '3' }, labels);
  await rig.called(8);

  const eventsOf = (name: string) => rig!.calls.filter(({ headers }) => headers['ce-name'] === name);
  expect(['changed', 'deleted', 'replaced', 'zz-created', 'listed'].flatMap(eventsOf).map(summaryOf)).toEqual([
    'update changed',
    'update changed',
    'delete deleted',
    'delete replaced',
    'add replaced',
    'add zz-created',
    'add listed',
  ]);
  expect(eventsOf('changed').map(({ body }) => JSON.parse(body))).toMatchObject(
    ['2', '3'].map((step) => ({ apiVersion: 'v1', kind: 'ConfigMap', data: { step } })),
  );
  expect(JSON.parse(eventsOf('deleted')[0].body)).toMatchObject({ kind: 'ConfigMap', metadata: { name: 'deleted' } });
  expect(eventsOf('listed')[0].body).toContain(`"size":${LARGE}`);
  expect(rig.calls).toHaveLength(8);
}, 200_000);

test('compares when its stored version is ahead of the server, as after a restore of etcd', async () => {
  const labels = { suite: 'restored' };
  const { env } = await server.admit({ resources: [configMaps('restored')] });
  Object.assign(process.env, env);
  // The client reads the account's folder when it loads.
  const { createInput } = await import('../../src/runtime/connectors/inputs/kubernetes');
  const collections = [{ apiVersion: 'v1', kind: 'ConfigMap', plural: 'configmaps', labelSelector: 'suite=restored' }];
  const state = new Map<string, Buffer>();
  const input = inputOf(createInput, { collections }, {}, state);
  await input.connect();
  const [id] = Object.keys(
    JSON.parse(String((await input.read(AbortSignal.timeout(40_000))).changes!.get('versions'))),
  );
  await input.close();

  state.set('versions', Buffer.from(JSON.stringify({ [id]: '99999999' })));
  await server.putConfigMap('after-restore', {}, labels);
  await input.connect();
  expect((await readBatches(input, 1)).flat()).toMatchObject([{ event: { attributes: { name: 'after-restore' } } }]);
});

test(
  'loses no object through faults, and keeps the order of its changes',
  async () => survivesFaults(await kubernetesUpstream(server), { isOrdered: true, delivery: { orderBy: 'namespace' } }),
  FAULTS_TIMEOUT_MS,
);
