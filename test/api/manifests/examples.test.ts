import { join } from 'node:path';
import { JsonPatch, Yaml } from 'cdk8s';
import { createRestrictedNamespace, dryRun, kubectl } from './server';
import { Broker, Source, Trigger } from '../../../src';
import { EXAMPLES_WITHOUT_INSTALL, ROOT, run } from '../../support/run';
import { DISCARD, fn, folderWith, synth } from '../../support/synth';

test.each(EXAMPLES_WITHOUT_INSTALL)(
  'examples/%s passes a strict dry run under `restricted`, and plain kubectl applies it',
  async (example) => {
    const [namespace, output] = [`example-${example}`, folderWith({})];
    await createRestrictedNamespace(namespace);
    await run(process.execPath, ['--import', 'tsx', 'main.ts'], {
      cwd: join(ROOT, 'examples', example),
      env: { CDK8S_OUTDIR: output },
    });
    const objects = Yaml.load(join(output, `${example}.k8s.yaml`));

    await dryRun(objects, namespace);
    const applied = await kubectl(['apply', '-n', namespace, '-f', output]);
    expect(applied.match(/ created$/gm)).toHaveLength(objects.length);
  },
);

describe('the dry run notices', () => {
  beforeAll(() => createRestrictedNamespace('control'));
  const objectsOf = (define: Parameters<typeof synth>[0]) => synth(define, {}).objects;

  test('a pod that is not restricted', async () => {
    const objects = objectsOf((chart) =>
      fn(chart).addPodSpecPatch(JsonPatch.remove('/containers/0/securityContext/seccompProfile')),
    );
    await expect(dryRun(objects, 'control')).rejects.toThrow('would violate PodSecurity');
  });

  test("a misspelt field that upstream's open schema keeps", async () => {
    const objects = objectsOf((chart) => {
      const trigger = new Trigger(chart, 't', {
        source: Source.broker(Broker.fromName(chart, 'b', 'b')),
        delivery: DISCARD,
        target: fn(chart),
      });
      trigger.apiObjects[0].addJsonPatch(JsonPatch.add('/spec/delivery/retries', 1));
    });
    await expect(dryRun(objects, 'control')).rejects.toThrow('Trigger.delivery.retries');
  });
});
