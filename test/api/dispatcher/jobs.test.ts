import { Channel, ChannelClass, JetStream, Source, Trigger } from '../../../src';
import { Unreachable } from '../../../src/engine/ports';
import type { Connection } from '../../../src/kube/client/connect';
import { runBatchJob, runJob } from '../../../src/runtime/dispatcher/jobs';
import { createEvent } from '../../../src/runtime/shared/cloud-event';
import { callKube, KubeError } from '../../../src/runtime/shared/kube-api';
import { job as jobNamed, secret } from '../../runner/support/objects';
import { eventually } from '../../runner/support/sandbox';
import { job, synth } from '../../support/synth';
import { adminUser, connectAs } from '../support/api-sandbox';
import { Controllers } from '../support/controllers';
import { box } from '../support/world';

// The dispatcher's requests go to the real API server, as its service account. Only a pod has that account's files.
jest.mock('../../../src/runtime/shared/kube-api', () => ({
  ...jest.requireActual('../../../src/runtime/shared/kube-api'),
  callKube: jest.fn(),
}));

const NAME = 'work-job-0123';
const event = createEvent({ type: 'order', source: '/shop' }, Buffer.from('card 4242'));
const deliver = () =>
  runJob({ cronJob: 'work-job', namespace: box.namespace }, event, '0123', new AbortController().signal);
const secrets = async () => (await box.list(secret('', {}))).filter(({ metadata }) => metadata.name.startsWith(NAME));
let account: Connection;
let isCutOff: (path: string) => boolean;

beforeEach(async () => {
  const app = synth(
    (chart) => {
      const channel = new Channel(chart, 'orders', {
        channelClass: ChannelClass.jetStream(new JetStream(chart, 'events')),
      });
      new Trigger(chart, 'work', {
        source: Source.channel(channel),
        target: job(chart),
        delivery: { batch: { maxSize: 9 } },
      });
    },
    { namespace: box.namespace },
  );
  await box.apply(app.objects);
  account = (await connectAs({
    ...adminUser,
    as: `system:serviceaccount:${box.namespace}:events-dispatcher`,
  })) as Connection;
  const request = (method: any, path: string, body?: object) => account.transport().json({ method, path, body });
  await eventually(() =>
    request('GET', `/apis/batch/v1/namespaces/${box.namespace}/cronjobs/work-job`).catch(() => false),
  );
  isCutOff = () => false;
  jest.mocked(callKube).mockImplementation(async (path, { method, body } = {}) => {
    if (isCutOff(path)) throw new Error('killed');
    return request(method, path, body).catch(({ httpStatus, message }) => {
      throw new KubeError(httpStatus, message);
    });
  });
});
afterEach(() => account.close());

async function succeedOnce<T>(condition: () => Promise<unknown>, running: Promise<T>): Promise<T> {
  await eventually(condition);
  const controllers = new Controllers(box);
  return running.finally(() => controllers.stop());
}

test('the event is in one Secret, which the Job owns, also after a kill between the two', async () => {
  isCutOff = (path) => path.endsWith('/secrets');
  await expect(deliver()).rejects.toThrow(Unreachable);
  const { metadata, spec } = await box.get(jobNamed(NAME));
  expect(await secrets()).toEqual([]);

  isCutOff = () => false;
  const results = await succeedOnce(async () => (await secrets()).length > 0, Promise.all([deliver(), deliver()]));
  expect(results).toEqual([{ succeeded: true }, { succeeded: true }]);
  const [stored, ...others] = await secrets();
  expect([stored.metadata.ownerReferences, others]).toMatchObject([[{ kind: 'Job', uid: metadata.uid }], []]);
  expect(spec.template.spec.volumes.at(-1).secret.secretName).toBe(stored.metadata.name);
  expect(JSON.parse(Buffer.from(stored.data.event, 'base64').toString())).toMatchObject(event.attributes);
  expect(JSON.stringify(spec)).not.toContain(event.attributes.id);

  const path = `/api/v1/namespaces/${box.namespace}/secrets/${stored.metadata.name}`;
  await expect(account.transport().json({ method: 'GET', path })).rejects.toMatchObject({ httpStatus: 403 });
});

test('a running Job that has its event in an annotation is found, and gets no Secret', async () => {
  const items = [{ path: 'event', fieldRef: { fieldPath: "metadata.annotations['cdk8s-fn/event']" } }];
  await box.create(jobNamed(NAME, { pod: { volumes: [{ name: 'jobsink-event', downwardAPI: { items } }] } }));
  jest.mocked(callKube).mockClear();
  const hasPolled = async () => jest.mocked(callKube).mock.calls.length > 3;
  expect(await succeedOnce(hasPolled, deliver())).toEqual({ succeeded: true });
  expect(await secrets()).toEqual([]);
});

test("a new dispatcher's batch waits for the Job that has one of its events, and runs only the others", async () => {
  const template = { cronJob: 'work-job', namespace: box.namespace };
  const membersOf = (ids: string) =>
    [...ids].map((id) => ({
      event: createEvent({ id, type: 'order', source: '/shop' }, Buffer.alloc(0)),
      key: id.repeat(32),
    }));
  const batches = async (): Promise<string[]> =>
    (await box.list(secret('', {})))
      .filter(({ metadata }) => metadata.name.startsWith('work-job-'))
      .map(({ data }) => JSON.parse(Buffer.from(data.event, 'base64').toString()))
      .map((events) => events.map(({ id }: { id: string }) => id).join(''))
      .sort();
  const lead = new AbortController();
  const abandoned = runBatchJob(template, membersOf('ab'), lead.signal).catch(({ name }) => name);
  await eventually(async () => (await batches()).length > 0);
  lead.abort();
  expect(await abandoned).toBe('AbortError');

  const { calls } = jest.mocked(callKube).mockClear().mock;
  const next = new AbortController().signal;
  const running = runBatchJob(template, membersOf('abc'), next);
  await eventually(async () => calls.length > 2);
  expect(await batches()).toEqual(['ab']);

  expect(await succeedOnce(async () => true, running)).toEqual({ succeeded: true });
  expect(await runBatchJob(template, membersOf('b'), next)).toEqual({ succeeded: true });
  expect(await batches()).toEqual(['ab', 'c']);
});
