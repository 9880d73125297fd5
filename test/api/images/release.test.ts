import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { formatPlan } from '../../../src/runner';
import { imageFunction, saying, synthTo } from '../../images/support/app';
import { TestRegistry } from '../../images/support/registry';
import { Front, startFront } from '../../images/support/servers';
import { failureOf } from '../../runner/support/sandbox';
import { box, proxy } from '../support/world';

let registry: TestRegistry;
let front: Front;

beforeAll(async () => {
  registry = await TestRegistry.start();
  await registry.pushBase('base:1', { cpus: ['amd64'] });
});
afterAll(() => registry?.close());
beforeEach(async () => (front = await startFront(registry.host)));
afterEach(() => front.close());

const version = (word: string, folder = saying(word)) =>
  synthTo({ imageRepository: `${front.host}/${box.namespace}` }, (chart) =>
    imageFunction(chart, 'fn', `${front.host}/base:1`, folder),
  );
const running = async () =>
  (await box.get({ apiVersion: 'apps/v1', kind: 'Deployment', metadata: { name: 'fn' } })).spec.template.spec
    .containers[0].image;
const warnings = () => box.events.flatMap((event) => (event.type === 'warning' ? event.message : []));

test('apply publishes after its confirmation and before its first write, and a failed push changes nothing', async () => {
  const { manifests, image } = await version('one');
  const options = { manifests, cluster: proxy.cluster };
  expect((await box.apply([], { ...options, confirm: () => false })).status).toBe('declined');
  expect(front.seen).toEqual([]);

  front.on(/^PUT .*manifests\/fn-/, (_, response) => response.writeHead(400).end());
  expect(await failureOf(box.apply([], options))).toMatchObject({ code: 'registry' });
  expect(proxy.exchanges.filter(({ isWrite }) => isWrite)).toEqual([]);
  expect(await registry.tags(box.namespace)).toEqual([]);

  await box.apply([], options);
  expect(await running()).toBe(image);
  expect(await registry.tags(box.namespace)).toEqual([image.split(':').at(-1)]);
});

test("diff asks no registry, and shows the change to the user's own files", async () => {
  const folder = saying('one');
  await box.apply([], { manifests: (await version('', folder)).manifests });
  front.seen.length = 0;
  writeFileSync(join(folder, 'index.js'), "exports.handler = () => 'two';\n");
  writeFileSync(join(folder, 'logo.png'), Buffer.from([0xff, 0xfe, 0]));
  const plan = await box.diff([], { manifests: (await version('', folder)).manifests });

  expect(plan.changes.flatMap(({ files }) => files.map(({ action, path }) => `${action} ${path}`))).toEqual([
    'update index.js',
    'create logo.png',
  ]);
  expect(formatPlan(plan)).toMatch(/-exports.handler = \(\) => 'one';\n.*\+exports.handler = \(\) => 'two';/);
  expect(front.seen).toEqual([]);
});

test('rollback builds nothing, refuses an image that is gone, and does without a registry that is down', async () => {
  const [one, two] = [await version('one'), await version('two')];
  for (const { manifests } of [one, two]) await box.apply([], { manifests });
  front.seen.length = 0;
  await box.rollback();
  expect(await running()).toBe(one.image);
  expect(front.lines(/^GET .*manifests/)).toHaveLength(1);
  expect(front.lines(/^(?!(GET|HEAD) .*manifests)/)).toEqual([]);

  await registry.remove(two.image);
  expect((await failureOf(box.rollback())).message).toContain(`does not have ${two.image}`);
  expect(await running()).toBe(one.image);

  front.on(/^/, (incoming) => incoming.socket.destroy(), Infinity);
  await box.rollback();
  expect(await running()).toBe(two.image);
  expect(warnings()).toEqual([expect.stringContaining(`without knowing that ${front.host} has the images`)]);
});

test('an apply with no change puts back an image that the registry has lost', async () => {
  const { manifests, image } = await version('one');
  await box.apply([], { manifests });
  await registry.remove(image);
  expect((await box.apply([], { manifests })).status).toBe('unchanged');
  expect(await registry.tags(box.namespace)).toHaveLength(1);
});
