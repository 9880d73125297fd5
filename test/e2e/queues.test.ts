import { Chart, Size } from 'cdk8s';
import { eventually, useNamespace } from './cluster';
import { Channel, ChannelClass, Code, JetStream, Scaling, Source, Trigger } from '../../src';
import { fn } from '../support/synth';

const { kubectl, cli, apply } = useNamespace('queues');

const WORKER = `exports.handler = ({ data }) => console.log('did ' + data);`;

const shop =
  ({ name = 'events', trigger = 'on-work', mebibytes = 64, pods = 0 } = {}) =>
  (chart: Chart) => {
    const props = { name, size: Size.mebibytes(mebibytes), image: process.env.E2E_NATS_IMAGE };
    const work = new Channel(chart, 'work', {
      channelClass: ChannelClass.jetStream(new JetStream(chart, 'events', props)),
    });
    const target = fn(chart, 'worker', { code: Code.fromInline(WORKER), scaling: Scaling.fixed(pods) });
    new Trigger(chart, trigger, { source: Source.channel(work), target });
  };

async function succeeds(args: string[], input?: string): Promise<string> {
  const { status, stdout, stderr } = await cli(args, { input });
  expect({ status, stderr }).toMatchObject({ status: 0 });
  return stdout;
}

test('a waiting event follows a rename, outlives a larger size, and is carried to a new JetStream', async () => {
  await apply(shop());
  await succeeds(['invoke', 'work', '--type', 'work', '-f', '-'], 'the order');

  const grown = { trigger: 'renamed', mebibytes: 128 };
  const claimId = () => kubectl('get', 'pvc', 'data-events-nats-0', '-o', 'jsonpath={.metadata.uid}');
  const claim = await claimId();
  expect((await apply(shop(grown))).replace(/\s+/g, ' ')).toContain('Its events follow it to its new name, "renamed"');
  expect(await kubectl('get', 'statefulset', 'events-nats', '-o', 'yaml')).toContain('storage: 128Mi');
  expect(await claimId()).toBe(claim);
  await eventually(async () => {
    const { queues } = JSON.parse(await succeeds(['queues', 'list', '-o', 'json']));
    expect(queues).toMatchObject([{ name: 'renamed', backlog: 1 }]);
  }, 60);

  const moved = shop({ name: 'bus', pods: 1 });
  await expect(apply(moved)).rejects.toThrow('That leaves 1 due event behind');
  const lines = await succeeds(['queues', 'export']);
  expect(await succeeds(['queues', 'purge', 'renamed', '--yes'])).toBe('Deleted: 1 event.\n');
  await apply(moved);
  expect(await succeeds(['queues', 'import', '-', '--to', 'on-work', '--yes'], lines)).toBe('Imported: 1 event.\n');
  await eventually(async () =>
    expect(await kubectl('logs', '-l', 'cdk8s-fn/function=worker')).toContain('did the order'),
  );
}, 420_000);
