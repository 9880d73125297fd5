import { Chart } from 'cdk8s';
import { Channel, ChannelClass, IJetStream, JetStream, Sequence, Source, Trigger } from '../../src';
import { keyOf } from '../../src/kube/objects/object';
import { editsOf } from '../../src/release/queues/edits';
import { fateOf } from '../../src/release/queues/fates';
import { Define, fn, synth } from '../support/synth';

function editOf(before: Define, after: Define) {
  const old = new Map(synth(before).objects.map((object) => [keyOf(object), object]));
  const steps: any[] = synth(after).objects.map((object) => {
    const [key, live] = [keyOf(object), old.get(keyOf(object))];
    old.delete(key);
    return { desired: { key, manifest: { object } }, live, action: live ? 'update' : 'create' };
  });
  const staleObjects: any[] = [...old].map(([key, live]) => ({ key, live }));
  return editsOf(steps, staleObjects)[0];
}

const on = (url?: string) => (chart: Chart) => {
  const server: IJetStream = url ? JetStream.fromUrl(chart, 'events', { url }) : new JetStream(chart, 'events');
  const channel = new Channel(chart, 'orders', { channelClass: ChannelClass.jetStream(server) });
  new Trigger(chart, 'on-order', { source: Source.channel(channel), target: fn(chart) });
};

test.each([
  [undefined, undefined, false],
  [undefined, 'nats://a', true],
  ['nats://a', undefined, true],
  ['nats://a', 'nats://b', true],
  ['nats://a', 'nats://a:4223', true],
  ['nats://a', 'tls://a:4222', false],
  ['nats://a,nats://b', 'nats://b,nats://c', false],
])('from the server %s to %s, the store is left: %s', (before, after, isLeft) => {
  expect(editOf(on(before), on(after)).departure).toBe(isLeft ? 'moves to another server' : undefined);
});

test.each([
  [undefined, 'follows'],
  ['subject', 'misled'],
])('the events of a renamed trigger with orderBy %s: %s', (orderBy, kind) => {
  const named = (name: string) => (chart: Chart) => {
    const channel = new Channel(chart, 'orders', {
      channelClass: ChannelClass.jetStream(new JetStream(chart, 'events')),
    });
    new Trigger(chart, name, { source: Source.channel(channel), target: fn(chart), delivery: { orderBy } });
  };
  const { before, after } = editOf(named('old'), named('new'));
  expect(fateOf(before.queues[0], before, after!).kind).toBe(kind);
});

const sequence = (steps: string, name: string) => (chart: Chart) => {
  const functions = Object.fromEntries([...'abcd'].map((id) => [id, fn(chart, id, { replyType: 'done' })]));
  const channelClass = ChannelClass.jetStream(new JetStream(chart, 'events'));
  new Sequence(chart, name, { channelClass, steps: [...steps].map((id) => functions[id]), replyTo: fn(chart) });
};

test.each([
  ['abc', 'dabc', 'seq', ['stays', 'stays', 'stays']],
  ['abc', 'ac', 'seq', ['stays', 'stranded', 'stays']],
  ['abc', 'bac', 'seq', ['would skip the step "seq/b"', 'would repeat the step "seq/a"', 'stays']],
  ['abc', 'acb', 'seq', ['stays', 'would skip the step "seq/c"', 'would repeat the step "seq/b"']],
  ['ab', 'aba', 'seq', ['stranded', 'stays']],
  ['ab', 'ab', 'renamed', ['follows', 'follows']],
  ['ab', 'abc', 'renamed', ['stranded', 'stranded']],
])('the events at the steps %s, when those become %s of "%s": %j', (before, after, name, fates) => {
  const edit = editOf(sequence(before, 'seq'), sequence(after, name));
  const found = edit.before.queues.map((queue) => fateOf(queue, edit.before, edit.after!));
  expect(found.map((fate) => (fate.kind === 'misled' ? fate.wrong : fate.kind))).toEqual(fates);
});
