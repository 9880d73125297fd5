import { createHash, randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { Chart, Duration } from 'cdk8s';
import { Cpu, Secret } from 'cdk8s-plus-27';
import { answering, countOf, durableChannel, during, LANGUAGES, outcomeOf, sleepy, useApp } from './support';
import { Auth, Cluster, Code, Scaling, Source, Trigger } from '../../../src';
import { randomFrom } from '../../support/seeded-random';
import { fn } from '../../support/synth';

// Nearly all of this is waiting for pods, so the scenarios run side by side, each in a namespace of its own.

const LIMIT_MS = 600_000;
const SEED = Number(process.env.FUZZ_SEED ?? 1);
const many = useApp('many');
const restless = useApp('restless');
const moving = useApp('moving');
const callers = useApp('callers');

/** Publishes, invokes and counts for the test, which is outside the cluster. */
const HELPER = `
  const seen = new Set();
  exports.handler = async ({ http: { query }, data }, { publish, invoke }) => {
    if (query.publish) {
      const events = query.publish.split(',').map((id) => ({ type: 'order', data: { id, ms: Number(query.ms ?? 0) } }));
      await Promise.all(events.map((event) => publish('orders', { ...event, delaySeconds: query.delay && Number(query.delay) })));
    } else if (query.invoke) return invoke(query.invoke);
    else if (query.fetch) return fetch(query.fetch, { signal: AbortSignal.timeout(3000) }).then(({ status }) => status, ({ cause }) => (cause?.syscall === 'getaddrinfo' ? 'no such name' : 'refused'));
    else if (data) seen.add(data.id);
    else return [...seen];
  };`;
/** With dozens of pods starting on two cores, the network may admit a new one later than `invoke` waits. */
const WORKER = `exports.handler = async ({ data }, { invoke }) => {
  await new Promise((resolve) => setTimeout(resolve, data.ms));
  const report = () => invoke('helper', data).catch((error) => (/ECONNREFUSED/.test(error) ? report() : Promise.reject(error)));
  await report();
};`;
const helperProps = { code: Code.fromInline(HELPER), scaling: Scaling.fixed(1) };
const small = { resources: { cpu: { request: Cpu.millis(5) } } };

test.concurrent(
  'twenty idle functions run one pod, stay asleep through applies, and take a burst',
  async () => {
    const names = ['node', 'python', ...Array.from({ length: 18 }, (_, index) => `idle-${index}`)];
    const app =
      (version: string, ...more: string[]) =>
      (chart: Chart) => {
        const code =
          version === 'broken'
            ? { code: Code.fromInline('exports.handler = () => 1; throw new Error("no start");') }
            : {};
        many.add(chart, 'node', { ...answering('node', version), ...code }, { path: '/in', methods: ['GET'] });
        // Its checks reach the handler, and are still no calls.
        many.add(chart, 'python', {
          ...answering('python', 'v1'),
          probes: { readinessPath: '/', period: Duration.seconds(1) },
        });
        for (const name of [...names.slice(2), ...more]) fn(chart, name, { ...small, scaling: sleepy() });
      };
    await many.apply(app('v1'));
    await many.asleep(...names);
    expect((await many.list('pods')).map(({ metadata }) => metadata.name)).toEqual([
      expect.stringMatching(/^app-waker-/),
    ]);
    const status = await many.cli(['status']);
    expect([status.status, status.stdout.match(/ asleep +0\/0 \(on-demand 0-1\)/g)?.length]).toEqual([0, 20]);

    expect((await many.call('node', '/in', { method: 'POST' })).status).toBe(405);
    expect(await many.apply(app('v1'))).toMatch(/no changes/i);
    await many.apply(app('v2'));
    expect(new Set(Object.values(await many.replicas()))).toEqual(new Set([0]));
    expect((await many.scalings('node')).map(({ message }) => message)).toEqual(['Put to sleep']);

    await many.asleep('node');
    const burst = (name: string) => Promise.all(Array.from({ length: 500 }, () => outcomeOf(many.call(name, '/in'))));
    const [node, python] = await Promise.all([burst('node'), burst('python')]);
    expect([countOf(node), countOf(python)]).toEqual([{ '200 v2': 500 }, { '200 v1': 500 }]);
    expect(await many.cli(['status', 'python'])).toMatchObject({ status: 0 });

    // A new function replaces the one waker, which alone answers for a function that nothing wakes.
    await many.asleep('node');
    const [{ metadata: former }] = await many.wakers();
    const answers: string[] = [];
    const ask = async () => (answers.push(await outcomeOf(many.call('node', '/in', { method: 'POST' }))), sleep(100));
    await during([ask], async () => {
      await many.apply(app('v2', 'newcomer'));
      await many.until(async () =>
        expect((await many.wakers()).map(({ metadata }) => metadata.name)).not.toContain(former.name),
      );
    });
    expect(Object.keys(countOf(answers))).toEqual([expect.stringMatching(/^405 /)]);

    await expect(many.apply(app('broken', 'newcomer'))).rejects.toThrow(/does not start[^]*no start[^]*Rolled back/);
    expect(await outcomeOf(many.call('node', '/in'))).toBe('200 v2');
  },
  LIMIT_MS,
);

test.concurrent(
  `requests and events around the moment of sleep outlast killed wakers and a rollout (seed ${SEED})`,
  async () => {
    const app = (version: string) => (chart: Chart) => {
      Cluster.configure(chart, { wakers: 2 });
      const orders = durableChannel(chart);
      const helper = restless.add(chart, 'helper', helperProps);
      const worker = fn(chart, 'worker', {
        ...small,
        code: Code.fromInline(WORKER),
        scaling: sleepy(),
        env: { version },
      });
      for (const language of LANGUAGES) restless.add(chart, language, answering(language, version));
      orders.grantPublish(helper);
      helper.grantInvoke(worker);
      new Trigger(chart, 'work', { source: Source.channel(orders), target: worker, delivery: { retries: 0 } });
    };
    await restless.apply(app('v1'));
    for (const name of [...LANGUAGES, 'helper']) {
      await restless.until(async () => expect((await restless.call(name)).status).toBe(200));
    }

    const requests: { name: string; outcome: string; from: number; to: number }[] = [];
    const published: string[] = [];
    const request = async (name: string, path?: string) => {
      const from = Date.now();
      requests.push({ name, from, outcome: await outcomeOf(restless.call(name, path)), to: Date.now() });
    };
    // A function goes to sleep 5 to 9 s after its last call, and its pod stops 5 s later.
    const workers = [...LANGUAGES, 'worker'].map((name, index) => {
      const random = randomFrom(SEED * 10 + index);
      return async () => {
        await sleep(4000 + random() * 10_000);
        for (let left = 1 + Math.floor(random() * 8); left > 0; left--, await sleep(random() * 400)) {
          if (name !== 'worker') await request(name);
          else await request('helper', `/?publish=${published[published.push(`e${published.length}`) - 1]}`);
        }
      };
    });
    const slept = new Map<string, number>();
    const untilEachHasSleptAgain = async () => {
      for (const name of [...LANGUAGES, 'worker']) slept.set(name, 0);
      await restless.until(async () => {
        for (const [name, count] of Object.entries(await restless.replicas())) if (count === 0) slept.set(name, 1);
        expect([...slept].filter(([, count]) => count === 0)).toEqual([]);
      });
    };
    const kill = async (index: number, ...flags: string[]) => {
      const { metadata } = (await restless.wakers())[index];
      await restless.kubectl('delete', 'pod', metadata.name, ...flags);
      await restless.until(async () => {
        const ready = (await restless.wakers()).filter(({ status }) => status.containerStatuses?.[0].ready);
        expect(ready.filter((pod) => pod.metadata.uid !== metadata.uid)).toHaveLength(2);
      });
    };
    const outage = await during(workers, async () => {
      await untilEachHasSleptAgain();
      await kill(0);
      await restless.apply(app('v2'));
      await untilEachHasSleptAgain();
      const from = Date.now();
      await kill(1, '--force', '--grace-period=0');
      const to = Date.now();
      await untilEachHasSleptAgain();
      return { from, to };
    });

    const failed = requests.filter(({ outcome }) => !/^(200 v[12]|204 )$/.test(outcome));
    process.stdout.write(
      `Around sleep: ${requests.length} requests, ${published.length} events, ${failed.length} cut off\n`,
    );
    // Only the waker that got no time to finish may have taken requests with it.
    expect(
      failed.filter(({ from, to, outcome }) => to < outage.from || from > outage.to || !/^502/.test(outcome)),
    ).toEqual([]);
    for (const name of LANGUAGES) expect(requests.findLast((one) => one.name === name)!.outcome).toBe('200 v2');
    await restless.until(async () =>
      expect(JSON.parse((await restless.cli(['queues', 'list', '-o', 'json'])).stdout).queues).toMatchObject([
        { backlog: 0 },
      ]),
    );
    expect(JSON.parse((await restless.cli(['dead-letters', 'list', '-o', 'json'])).stdout).deadLetters).toEqual([]);
    expect(JSON.parse((await restless.call('helper')).body).sort()).toEqual(published.sort());
  },
  LIMIT_MS,
);

test.concurrent(
  'a change to and from the other scalings drops no request, and neither does a missing waker',
  async () => {
    const names = ['node', 'image'] as const;
    const app = (scaling: Scaling) => (chart: Chart) => {
      for (const name of names) moving.add(chart, name, { ...answering(name, 'ok'), scaling });
    };
    const outcomes: string[] = [];
    const load = names.map((name) => async () => {
      outcomes.push(`${name} ${await outcomeOf(moving.call(name))}`);
      await sleep(50);
    });
    await moving.apply(app(Scaling.autoscaled()));
    for (const name of names) await moving.until(async () => expect((await moving.call(name)).status).toBe(200));

    await during(load, async () => {
      await moving.apply(app(sleepy()));
      await moving.until(async () => {
        const [{ metadata }] = await moving.wakers();
        expect(Object.keys(metadata.labels).filter((label) => label.startsWith('serves.'))).toEqual([]);
      });
      await moving.kubectl('scale', 'statefulset/app-waker', '--replicas=0');
      await moving.until(async () => expect(await moving.wakers()).toEqual([]));
      expect((await moving.cli(['status'])).stdout).toContain('Its waker "app-waker" has no ready pod');
      await moving.kubectl('scale', 'statefulset/app-waker', '--replicas=1');
    });
    await moving.asleep(...names);

    // The requests start once `apply` has woken them, so that both ways of waking race.
    const applied = moving.apply(app(Scaling.fixed(1)));
    await Promise.race([
      applied,
      moving.until(async () => expect(Object.values(await moving.replicas())).toContain(1)),
    ]);
    await during(load, async () => {
      await applied;
      await moving.until(async () => expect(await moving.list('pods')).toHaveLength(names.length));
    });
    expect(Object.keys(countOf(outcomes)).sort()).toEqual(['image 200 ok', 'node 200 ok']);
    expect(await moving.apply(app(Scaling.fixed(1)))).toMatch(/no changes/i);
  },
  LIMIT_MS,
);

test.concurrent(
  'every kind of caller wakes a function, strangers do not, and calls and backlog add pods',
  async () => {
    const key = 'k'.repeat(32);
    const digest = `exports.handler = async function* ({ http }) {
      yield 'sha256 ';
      yield require('crypto').createHash('sha256').update(http.rawBody).digest('hex');
    };`;
    await callers.kubectl('create', 'secret', 'generic', 'keys', `--from-literal=test=${key}`);
    await callers.apply((chart) => {
      const orders = durableChannel(chart);
      const helper = callers.add(chart, 'helper', { ...helperProps, allowTo: [] });
      callers.add(chart, 'stranger', helperProps);
      const auth = Auth.apiKey(Secret.fromSecretName(chart, 'keys', 'keys'));
      callers.add(chart, 'guarded', { code: Code.fromInline(digest) }, { auth });
      callers.add(chart, 'busy', { ...answering('image', 'done'), scaling: sleepy({ max: 2, callsPerPod: 2 }) });
      const closed = { ...small, scaling: sleepy(), allowFrom: [] };
      fn(chart, 'private', { ...closed, ...answering('python', 'private') }).grantInvoke(helper);
      fn(chart, 'by-hand', { ...closed, ...answering('node', 'by hand') });
      new Trigger(chart, 'nightly', { source: Source.schedule('0 0 1 1 *'), target: fn(chart, 'report', closed) });
      const scaling = sleepy({ max: 2, callsPerPod: 2 });
      const worker = fn(chart, 'worker', { ...closed, scaling, code: Code.fromInline(WORKER), allowTo: [] });
      new Trigger(chart, 'work', { source: Source.channel(orders), target: worker, delivery: { maxConcurrency: 4 } });
      orders.grantPublish(helper);
      helper.grantInvoke(worker);
    });
    const sleepers = ['guarded', 'busy', 'private', 'by-hand', 'report', 'worker'];
    await callers.asleep(...sleepers);
    const seen = async () => JSON.parse((await callers.call('helper')).body);

    const reach = async (url: string) => (await callers.call('stranger', `/?fetch=${url}`)).body;
    expect(await Promise.all(['http://private', 'http://guarded'].map(reach))).toEqual(['refused', 'refused']);
    expect(await reach('http://guarded:8081/')).toBe('404');
    expect(await reach('http://busy/_fn/ready')).toBe('200');
    expect(await callers.replicas()).toMatchObject(Object.fromEntries(sleepers.map((name) => [name, 0])));

    const body = randomBytes(2 ** 20).toString('hex');
    const upload = (headers: object) => outcomeOf(callers.call('guarded', '/', { method: 'POST', body, headers }));
    const [uploaded, unsigned, invoked, byHand, scheduled] = await Promise.all([
      upload({ 'x-api-key': key }),
      outcomeOf(callers.call('guarded')),
      outcomeOf(callers.call('helper', '/?invoke=private')),
      callers.cli(['invoke', 'by-hand']),
      callers.cli(['invoke', 'nightly']),
      callers.call('helper', '/?publish=due&delay=1'),
    ]);
    expect(uploaded).toBe(`200 sha256 ${createHash('sha256').update(body).digest('hex')}`);
    expect([unsigned, invoked]).toEqual([expect.stringMatching(/^401 /), '200 private']);
    expect([byHand.stdout.trim(), scheduled.status]).toEqual(['by hand', 0]);
    await callers.until(async () => expect(await seen()).toEqual(['due']));

    const ids = Array.from({ length: 8 }, (_, index) => `slow-${index}`);
    await callers.call('helper', `/?publish=${ids.join()}&ms=5000`);
    const slow = () => outcomeOf(callers.call('busy', '/', { headers: { wait: '10000' } }));
    expect(countOf(await Promise.all([slow(), slow(), slow(), slow()]))).toEqual({ '200 done': 4 });
    await callers.until(async () => expect((await seen()).sort()).toEqual(['due', ...ids]));
    for (const name of ['busy', 'worker']) {
      expect(await callers.scalings(name)).toContainEqual(expect.objectContaining({ to: 2 }));
    }

    // The image would exit in mid-call, were it told to stop.
    const outlasting: string[] = [];
    const keepCalling = async () =>
      outlasting.push(await outcomeOf(callers.call('busy', '/', { headers: { wait: '20000' } })));
    const metricsOf = ({ metadata }: any) =>
      callers
        .kubectl(
          'get',
          '--raw',
          `/api/v1/namespaces/${callers.namespace}/pods/${metadata.name}:18083/proxy/_fn/metrics`,
        )
        // It may be starting or stopping.
        .catch(String);
    await during([keepCalling], async () => {
      await callers.until(async () => {
        const metrics = await Promise.all((await callers.list('pods', '-l', 'cdk8s-fn/function=busy')).map(metricsOf));
        expect(metrics.join()).toMatch(/calls_in_flight\{.*\} 1/);
      });
      await callers.kubectl('delete', 'pods', '-l', 'cdk8s-fn/function=busy', '--wait=false');
    });
    expect(Object.keys(countOf(outlasting))).toEqual(['200 done']);
  },
  LIMIT_MS,
);
