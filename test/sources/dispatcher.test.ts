import { once } from 'node:events';
import { request } from 'node:http';
import { jetstream, jetstreamManager } from '@nats-io/jetstream';
import { connect, NatsConnection } from '@nats-io/transport-node';
import { Size } from 'cdk8s';
import { FAULTS_TIMEOUT_MS, survivesFaults } from './support/fault-scenario';
import { Rig, RigOptions, SourceUnderTest, Upstream } from './support/rig';
import { Bucket, BucketSourceOptions, JetStream, Source } from '../../src';
import { BACKLOG_PATH, DispatcherEnv } from '../../src/contract/dispatcher';
import { DispatcherClient } from '../../src/runtime/connectors/dispatcher-client';
import { until } from '../nats/support/system';
import { freePort } from '../support/free-port';

// The dispatcher's side of sources. No connector runs: the tests make its calls, with its client.

const topics = (...names: string[]): SourceUnderTest => ({
  source: () => Source.kafka({ bootstrapServers: ['127.0.0.1:9092'], topics: names, consumerGroup: 'g' }),
});
const bucket = (options: BucketSourceOptions): SourceUnderTest => ({
  source: (chart) =>
    Source.bucket(Bucket.fromName(chart, 'uploads', { name: 'uploads', region: 'us-east-1' }), options),
});
const NO_CONNECTOR = { members: 0 };
const clientOf = (rig: Rig) => new DispatcherClient(rig.connectorUrl);
const record = (id: string) => ({
  event: { attributes: { specversion: '1.0', id, source: '/log', type: 'record' }, body: Buffer.from(id) },
});
const changesOf = (values: Record<string, string | null>) =>
  new Map(Object.entries(values).map(([key, value]) => [key, value === null ? null : Buffer.from(value)]));

function scenario(name: string, options: RigOptions, run: (rig: Rig) => Promise<void>) {
  test.concurrent(
    name,
    async () => {
      const rig = await Rig.start(topics('a'), { ...NO_CONNECTOR, ...options });
      await run(rig).finally(() => rig.stop());
    },
    180_000,
  );
}

scenario("a source's state follows a rename, and a rollback of a change of source", {}, async (rig) => {
  await clientOf(rig).store([], changesOf({ kept: 'old', gone: 'soon', empty: '' }));
  await clientOf(rig).store([record('1')], changesOf({ kept: 'new', gone: null }));
  const state = changesOf({ kept: 'new', empty: '' });
  await rig.called(1);
  await rig.redeploy(topics('a'), { ...NO_CONNECTOR, name: 'renamed' });
  expect(await clientOf(rig).loadState()).toEqual(state);

  const old = clientOf(rig);
  await rig.redeploy(topics('b'));
  expect(await clientOf(rig).loadState()).toEqual(new Map());
  await expect(old.store([record('2')], undefined)).rejects.toThrow('no trigger with this source');
  await rig.redeploy(topics('a'));
  expect(await clientOf(rig).loadState()).toEqual(state);
});

scenario(
  'a trigger that replaces another goes on with its state, unless it starts from the beginning',
  {},
  async (rig) => {
    const state = changesOf({ kept: 'yes' });
    const stateAfter = async (name: string, options: BucketSourceOptions) => {
      await rig.redeploy(bucket(options), { ...NO_CONNECTOR, name });
      return Promise.all([1, 2].map(() => clientOf(rig).loadState()));
    };
    await stateAfter('first', { prefix: 'a/' });
    await clientOf(rig).store([], state);
    expect(await stateAfter('second', { prefix: 'b/' })).toEqual([state, state]);
    expect(await stateAfter('third', { prefix: 'c/', fromBeginning: true })).toEqual([new Map(), new Map()]);
  },
);

scenario('the state of a trigger that left long ago waits only for that trigger', {}, async (rig) => {
  const state = changesOf({ kept: 'yes' });
  await rig.redeploy(bucket({ prefix: 'a/' }));
  await clientOf(rig).store([], state);
  await rig.redeploy(bucket({ prefix: 'b/' }), { ...NO_CONNECTOR, name: 'later' });

  const connection = await connect(rig.system.client);
  try {
    const { streams } = await jetstreamManager(connection);
    const stream = 'cdk8s-fn_ns_events_state';
    const claim = (await streams.getMessage(stream, { last_by_subj: `${stream}.owner.*` }))!;
    const owner = claim.json<{ leftAt: number }>();
    expect(owner).toMatchObject({ queue: 'source', leftAt: expect.any(Number) });
    await jetstream(connection).publish(claim.subject, JSON.stringify({ ...owner, leftAt: owner.leftAt - 3_600_000 }));
  } finally {
    await connection.close();
  }
  await rig.redeploy();
  expect(await clientOf(rig).loadState()).toEqual(new Map());
  await rig.redeploy(bucket({ prefix: 'a/' }), NO_CONNECTOR);
  expect(await clientOf(rig).loadState()).toEqual(state);
});

scenario(
  'a state that is not in use gives way to one that is',
  { jetStream: { size: Size.mebibytes(16) } },
  async (rig) => {
    const large = 'x'.repeat(400_000);
    await clientOf(rig).store([], changesOf({ large }));
    await rig.redeploy(topics('b'));
    const [client, changes] = [clientOf(rig), changesOf({ large })];
    await expect(client.store([record('1')], changes)).rejects.toThrow("Raise the JetStream's `size`");
    // The records of a batch whose changes were refused are not sent again.
    await client.store([record('not sent')], changes);
    await client.store([record('2')], changesOf({ small: 'y' }));
    expect(await client.loadState()).toEqual(changesOf({ large, small: 'y' }));
    expect((await rig.called(2)).map(({ body }) => body).sort()).toEqual(['1', '2']);
  },
);

scenario('connectors of one trigger that start at once share one state', {}, async (rig) => {
  await Promise.all([1, 2, 3].map(() => clientOf(rig).loadState()));
  await clientOf(rig).store([], changesOf({ kept: 'yes' }));
  expect(await clientOf(rig).loadState()).toEqual(changesOf({ kept: 'yes' }));
});

scenario('a call for an unknown queue is refused before its body is read', {}, async (rig) => {
  const url = new URL('/unknown/source/', rig.connectorUrl).href;
  const call = request(`${url}records`, { method: 'POST', headers: { 'content-length': 1000 } });
  call.flushHeaders();
  const [{ statusCode }] = await once(call, 'response');
  call.destroy();
  expect(statusCode).toBe(404);
  const large = { event: { ...record('1').event, body: Buffer.alloc(2 ** 21) } };
  await expect(new DispatcherClient(url).store([large], undefined)).rejects.toMatchObject({ status: 404 });
});

scenario('every dispatcher counts a reported lag as backlog, and notices silence', {}, async (rig) => {
  const client = clientOf(rig);
  rig.system.env[DispatcherEnv.CONNECTOR_PORT] = String(await freePort());
  const other = await rig.system.startDispatcher();
  await until(async () => {
    await client.report({ sender: 'a', lag: 7 });
    await client.report({ sender: 'b', problem: 'refused' });
    expect(await rig.state()).toMatchObject({ backlog: 7, lag: 7, problem: 'refused' });
    expect(await (await fetch(`${other.origin}${BACKLOG_PATH}source`)).json()).toMatchObject({ backlog: 7 });
  });
  await client.report({ sender: 'b', isLast: true });
  await until(async () =>
    expect(await rig.state()).toMatchObject({ backlog: 0, problem: 'its connector does not report' }),
  );
});

test.concurrent(
  'Source.nats survives faults, in order',
  async () => {
    let rig: Rig;
    let connection: NatsConnection | undefined;
    const upstream: Upstream = {
      source: (chart) =>
        Source.nats(chart.node.findChild('events') as JetStream, { stream: 'IN', fromBeginning: true }),
      send: async (records) => {
        for (const one of records) {
          await jetstream(connection!).publish(`in.${one.key}`, JSON.stringify(one), {
            msgID: `${one.key}:${one.seq}`,
          });
        }
      },
      kill: async () => void (await rig.system.servers[0].stop()),
      start: async () => void rig.system.servers[0].start(),
    };
    const onStart = async (started: Rig) => {
      rig = started;
      connection = await connect({ ...rig.system.client, maxReconnectAttempts: -1, reconnectTimeWait: 100 });
      await (await jetstreamManager(connection)).streams.add({ name: 'IN', subjects: ['in.*'] });
    };
    const options = { ...NO_CONNECTOR, isOrdered: true, delivery: { orderBy: 'subject' }, onStart };
    await survivesFaults(upstream, options).finally(() => connection?.close());
  },
  FAULTS_TIMEOUT_MS,
);
