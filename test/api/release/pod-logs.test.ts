import { Source, Trigger } from '../../../src';
import { Label } from '../../../src/contract/labels';
import { job as plainJob, object, podTemplate, secret } from '../../runner/support/objects';
import { eventually, failureOf } from '../../runner/support/sandbox';
import { fn, job, synth } from '../../support/synth';
import { FakeNode } from '../operate/support/fake-node';
import { Controllers } from '../support/controllers';
import { box, proxy } from '../support/world';

jest.mock('../../../src/release/execute/routing');

const VALUES = /sword|hunter|sesame|fish/;
/** The password of a URL, a value as Python's JSON spells it, and a credential that no Secret has. */
const LEAK = String.raw`denied sword fish, hunter\u00e92 and redis://ann:sesame@cache`;
const SHOWN = 'denied (hidden), (hidden) and redis://(hidden)@cache';
const reader = podTemplate('reader', {
  container: {
    envFrom: [{ secretRef: { name: 'database' } }, { secretRef: { name: 'absent', optional: true } }],
  },
  pod: { volumes: [{ name: 'keys', projected: { sources: [{ secret: { name: 'keys' } }] } }] },
});
const crashed = {
  conditions: [{ type: 'Ready', status: 'False' }],
  containerStatuses: [
    { name: 'main', ready: false, restartCount: 0, state: { terminated: { exitCode: 1, message: 'bye sword fish' } } },
  ],
};
let node: FakeNode;

beforeEach(async () => {
  node = await FakeNode.start(box);
  // As `secret set` makes them: they are no part of the release.
  await box.create(secret('database', { URL: 'postgres://ann:sword%20fish@db/shop' }));
  await box.create(secret('keys', { key: 'hunteré2' }));
});
afterEach(() => node.stop());

const said = (error: Error) => `${JSON.stringify(box.events)}\n${error.message}`;
const serve = (pod: string, line: string) =>
  node.logs.set(pod, (response, query) =>
    response.end(`${query.has('timestamps') ? '2030-01-01T00:00:00Z ' : ''}${line}\n`),
  );

/** Gives a Job, once it exists, a pod that has crashed. */
async function crashPodOf(name: string): Promise<void> {
  const { uid } = (await eventually(() => box.get(plainJob(name)).catch(() => undefined))).metadata;
  const ownerReferences = [{ apiVersion: 'batch/v1', kind: 'Job', name, uid, controller: true }];
  const metadata = { labels: { 'job-name': name }, ownerReferences };
  const pod = object('v1', 'Pod', `${name}-1`, { spec: { ...reader.spec, nodeName: box.namespace } }, metadata);
  serve(`${name}-1`, LEAK);
  await box.create(pod);
  await box.setStatus(pod, { phase: 'Running', ...crashed });
}

async function failWorkload(): Promise<Error> {
  const options = { wait: true, timeoutMs: 2500, rollback: false, cluster: proxy.cluster };
  const [error] = await Promise.all([failureOf(box.apply([plainJob('work')], options)), crashPodOf('work')]);
  return error;
}

async function failSmokeTest(): Promise<Error> {
  const { objects } = synth(
    (chart) => {
      fn(chart, 'api');
      new Trigger(chart, 'verify', { source: Source.afterRollout(), target: job(chart, 'smoke') });
    },
    { namespace: box.namespace },
  );
  serve('api-1', `{"level":"error","message":"${LEAK}"}`);
  await node.run('api-1', reader, { labels: { [Label.FUNCTION]: 'api' } });
  const controllers = new Controllers(box);
  controllers.outcomes.set('verify', 'running');
  const failure = failureOf(box.apply(objects, { wait: true, rollback: false, cluster: proxy.cluster }));
  await crashPodOf('verify');
  await controllers.end('verify', 'failed');
  return failure.finally(() => controllers.stop());
}

test("a crashed pod's log and last words hide the values of the Secrets that it reads", async () => {
  const error = await failWorkload();
  expect(error.message).toContain(`(bye (hidden))\nIts log ends:\n  ${SHOWN}`);
  expect(said(error)).not.toMatch(VALUES);
});

test("so do a rollout job's log, the functions' last errors, and the history", async () => {
  const error = await failSmokeTest();
  expect(box.events.filter(({ type }) => type === 'log')).toMatchObject([
    { pod: 'verify-1', message: SHOWN },
    { pod: 'api-1', message: `{"level":"error","message":"${SHOWN}"}` },
  ]);
  expect(said(error) + JSON.stringify(await box.history())).not.toMatch(VALUES);
});

test.each([failWorkload, failSmokeTest])('a log is held back if a Secret cannot be read (%p)', async (fail) => {
  proxy.on(
    ({ url }) => url.includes('/secrets/database'),
    (exchange) => exchange.fail(403, { message: 'not yours' }),
    Infinity,
  );
  const text = said(await fail());
  expect(text).toMatch(/The log of pod \S+ is not shown.*not yours.*kubectl logs/);
  expect(text).toContain('exited with code 1');
  expect(text).not.toMatch(/denied|sword/);
});
