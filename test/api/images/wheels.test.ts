import { Code, Function, Runtime } from '../../../src';
import { publish } from '../../../src/runner';
import { synthTo } from '../../images/support/app';
import { wheel } from '../../images/support/archives';
import { TestRegistry } from '../../images/support/registry';
import { failureOf, uniqueName } from '../../runner/support/sandbox';
import { folderWith } from '../../support/synth';

const native = (name: string, tag: string, needs?: string[]) =>
  wheel(name, { [`${name}-1.0.data/platlib/${name}.so`]: tag }, { tag, needs });
const WHEELS = {
  ...native('fast', 'cp313-cp313-manylinux_2_17_x86_64'),
  ...native('fast', 'cp313-cp313-manylinux_2_34_x86_64'),
  ...native('fast', 'cp312-cp312-manylinux_2_28_x86_64'),
  ...native('fast', 'cp313-cp313-musllinux_1_2_x86_64'),
  ...native('fast', 'cp39-abi3-manylinux2014_aarch64', ['arm-only; platform_machine == "aarch64"']),
  ...native('intel', 'cp313-cp313-manylinux1_x86_64'),
  ...native('recent', 'cp313-cp313-manylinux_2_39_x86_64'),
  ...wheel('arm_only', { 'arm_only.py': '' }),
};

let registry: TestRegistry;
beforeAll(async () => {
  registry = await TestRegistry.start();
  const debian = (tag: string, release: string) =>
    registry.pushBase(`python:${tag}`, { cpus: ['amd64'], step: `# debian.sh --arch 'amd64' out/ '${release}'` });
  // One at a time, as docker-registry loses sight of a blob while it is written again.
  await debian('3.13-old', 'bookworm');
  await debian('3.13-new', 'trixie');
  await registry.pushBase('python:3.13');
  await registry.pushBase('python:3.13-alpine', { cpus: ['amd64'] });
});
afterAll(() => registry?.close());

function requiring(list: string, tag = '3.13') {
  const files = {
    'handler.py': 'def handler(event, context): pass',
    'requirements.txt': `--no-index\n-f wheels\n${list}`,
  };
  const code = Code.fromAsset(folderWith({ ...WHEELS, ...files }));
  const runtime = Runtime.python({ image: `${registry.host}/python:${tag}`, version: '3.13' });
  return synthTo(
    { imageRepository: `${registry.host}/${uniqueName('app')}` },
    (chart) => new Function(chart, 'fn', { code, runtime }),
  );
}

async function platformsOf(...args: Parameters<typeof requiring>) {
  const { manifests, image } = await requiring(...args);
  await publish({ manifests });
  return Object.values((await registry.pull(image)).platforms).map(({ files, layers }) => ({
    files: files.filter((path) => !path.includes('.dist-info/')),
    wheel: layers[1].get('var/cdk8s-fn/code/site-packages/fast.so')!.content.toString(),
  }));
}

test('each platform gets its own wheels, and markers are judged for it', async () => {
  expect(await platformsOf('fast==1.0\narm-only==1.0 ; platform_machine == "aarch64"')).toEqual([
    { wheel: 'cp313-cp313-manylinux_2_17_x86_64', files: ['site-packages/fast.so', 'handler.py'] },
    {
      wheel: 'cp39-abi3-manylinux2014_aarch64',
      files: ['site-packages/arm_only.py', 'site-packages/fast.so', 'handler.py'],
    },
  ]);
});

test('an Alpine base gets the wheels for musl', async () => {
  expect(await platformsOf('fast==1.0', '3.13-alpine')).toMatchObject([{ wheel: 'cp313-cp313-musllinux_1_2_x86_64' }]);
});

test('a wheel for a recent glibc goes only onto a base that can load it', async () => {
  const { manifests, image } = await requiring('recent==1.0', '3.13-new');
  await publish({ manifests });
  expect(Object.values((await registry.pull(image)).platforms)[0].files).toContain('site-packages/recent.so');
  const { message } = await failureOf(publish(await requiring('recent==1.0', '3.13-old')));
  expect(message).toMatch(/no wheel of recent==1.0 for Python 3.13 on linux\/amd64 with glibc 2.36/);
});

test.each([
  ['intel==1.0', /requirements.txt:3: pip found no wheel of intel==1.0 for Python 3.13 on linux\/arm64.*platforms/],
  ['fast==1.0', /For linux\/arm64, .*requirements.txt leaves out arm-only \(for fast\)/],
])('says what %s lacks on one platform', async (list, message) => {
  expect((await failureOf(publish(await requiring(list)))).message).toMatch(message);
});
