import { World } from './model';

const FIRST_SEED = Number(process.env.FUZZ_SEED ?? 1);
const SEEDS = Array.from({ length: Number(process.env.FUZZ_RUNS ?? 40) }, (_, index) => FIRST_SEED + index);

async function started(...args: ConstructorParameters<typeof World>) {
  const world = new World(...args);
  return { world, waker: await world.until(world.addWaker()) };
}

async function awake(...args: ConstructorParameters<typeof World>) {
  const { world, waker } = await started(...args);
  await world.until(world.call());
  await world.pass(15_000);
  return { world, waker };
}

const calls = (world: World, count: number, durationMs?: number) =>
  Promise.all(Array.from({ length: count }, () => world.call(durationMs)));

/** So many callers, each of whom calls again as soon as it has an answer. */
async function keepBusy(world: World, callers: number, forMs: number, durationMs: number) {
  const end = world.clock.now() + forMs;
  const caller = async () => {
    while (world.clock.now() < end) if ((await world.call(durationMs)) !== 'sent') await world.clock.sleep(200);
  };
  await world.until(Promise.all(Array.from({ length: callers }, caller)));
}

test.each(SEEDS)(
  'no request fails around sleep, through rollouts, new wakers and a flaky API (seed %i)',
  async (seed) => {
    const world = new World({ idleMs: 1000 + (seed % 4) * 1500, callsPerPod: 2, max: 1 + (seed % 3) }, seed);
    Object.assign(world, { apiFailureRate: seed % 2 ? 0.1 : 0, announceRate: 0.7 });
    for (let left = 1 + (seed % 5 < 2 ? 1 : 0); left > 0; left--) await world.until(world.addWaker());

    const outcomes: Promise<unknown>[] = [];
    let change: Promise<unknown> | undefined;
    for (let round = 0; round < 30; round++) {
      await world.pass(world.rules.idleMs + 2000 + world.random() * 12_000);
      const [waker] = world.wakers.filter(({ isReady }) => isReady);
      const chance = world.random();
      if (chance < 0.3) {
        change ??= (chance < 0.15 ? world.rollOut() : world.replaceWaker(waker)).then(() => (change = undefined));
      }
      for (let left = 1 + world.random() * 6; left > 0; left--, await world.pass(world.random() * 700)) {
        outcomes.push(world.call(world.random() < 0.9 ? 5 : 4000));
      }
    }
    await world.pass(90_000);
    expect(new Set(await Promise.all(outcomes))).toEqual(new Set(['sent']));
    expect(world.counts.filter((count) => count === 0).length).toBeGreaterThan(3);
    expect(Math.max(...world.counts)).toBeLessThanOrEqual(world.rules.max);
    expect([world.replicas, world.running.length]).toEqual([0, 0]);
  },
);

describe('waking', () => {
  test('a request is answered before Kubernetes knows where the pod is', async () => {
    const { world } = await started();
    expect(await world.until(world.call())).toBe('sent');
    expect(world.pods).toMatchObject([{ isListed: false }]);
  });

  test('a pod that does not announce itself is used before it is ready', async () => {
    const { world } = await started();
    world.announceRate = 0;
    expect(await world.until(world.call())).toBe('sent');
    expect(world.pods).toMatchObject([{ isListed: true, isReady: false }]);
  });

  test('a new waker leaves a sleeping function asleep', async () => {
    const { world, waker } = await started();
    await world.until(world.replaceWaker(waker));
    await world.pass(600_000);
    expect(world.counts).toEqual([]);
  });

  test('a wake never lowers a count that someone else has just raised', async () => {
    const { world } = await started();
    const answer = world.call();
    await world.pass(1);
    world.scaleTo(4);
    await world.until(answer);
    expect(world.replicas).toBe(4);
  });

  test('a burst is fed to a pod no faster than it takes calls', async () => {
    const { world } = await started({ maxConcurrency: 3, callsPerPod: 3, max: 1 });
    world.podLimit = 3;
    expect(new Set(await world.until(calls(world, 500)))).toEqual(new Set(['sent']));
  });

  test('two wakers that feed one slot lose no request', async () => {
    const { world } = await started({ maxConcurrency: 1, callsPerPod: 1, max: 1 });
    await world.until(world.addWaker());
    Object.assign(world, { podLimit: 1, canResend: true });
    expect(new Set(await world.until(calls(world, 100, 100)))).toEqual(new Set(['sent']));
  });

  test("another's call does not turn all the held uploads into refusals", async () => {
    const { world } = await started({ maxConcurrency: 2, callsPerPod: 2, max: 1 });
    world.podLimit = 2;
    const outcomes = calls(world, 200, 100);
    await world.pass(7000);
    world.podLimit = 1;
    await world.pass(600);
    world.podLimit = 2;
    const refused = (await world.until(outcomes)).filter((outcome) => outcome !== 'sent');
    expect([1, 2, 3, 4]).toContain(refused.length);
  });

  test.each([
    [{ requests: 5, bytes: Infinity }, 5],
    [{ requests: 1000, bytes: 350 }, 3],
  ])('a room of %j holds %i requests, for a time, and is then free again', async (room, held) => {
    const world = Object.assign(new World({ startMs: 20_000 }), { room, canStart: false });
    await world.until(world.addWaker());
    for (let round = 0; round < 2; round++) {
      const since = world.clock.now();
      const outcomes = await world.until(calls(world, 8));
      expect(outcomes).toEqual([...Array(held).fill('too late'), ...Array(8 - held).fill('no room')]);
      expect(world.clock.now() - since).toBeCloseTo(20_000, -3);
    }
  });
});

describe('the path', () => {
  test('has no waker while a pod is ready, nor one that has just started', async () => {
    const { world, waker } = await awake();
    const second = await world.until(world.addWaker());
    await keepBusy(world, 2, 20_000, 500);
    expect([waker.requests, second.requests]).toEqual([1, 0]);
  });

  test('gets the waker back when the pod crashes', async () => {
    const { world, waker } = await awake();
    Object.assign(world.pods[0], { isServing: false, isReady: false });
    world.publish();
    await world.pass(500);
    expect(waker.isJoined).toBe(true);
  });

  test('keeps the waker for a cloud load balancer', async () => {
    const { waker } = await awake({ staysInService: true });
    expect(waker.isJoined).toBe(true);
  });
});

describe('the last pod', () => {
  test('goes soon after the idle timeout, and not before', async () => {
    const { world } = await awake();
    await world.until(world.call());
    await world.pass(119_000);
    expect(world.replicas).toBe(1);
    await world.pass(11_000);
    expect(world.counts).toEqual([1, 0]);
  });

  test.each<[string, (world: World) => unknown]>([
    ['a call runs', (world) => void world.call(3_600_000)],
    ['events wait', (world) => (world.backlog = 1)],
    ['the waker cannot join', (world) => (world.allowsLabels = false)],
    ['the API fails', (world) => (world.apiFailureRate = 1)],
    ['the function moves to another scaling', (world) => ((world.isOurs = false), world.publish())],
  ])('stays while %s', async (_, change) => {
    const { world } = await awake();
    change(world);
    await world.pass(600_000);
    expect(world.counts).toEqual([1]);
  });

  test('goes although the watch is cut again and again', async () => {
    const { world } = await awake();
    for (let round = 0; round < 10; round++) {
      for (const isOurs of [false, true]) {
        Object.assign(world, { isOurs }).publish();
        await world.pass(isOurs ? 30_000 : 2500);
      }
    }
    expect(world.counts).toEqual([1, 0]);
  });

  test('is given its time to start, and then removed although it never has', async () => {
    const { world } = await started({ idleMs: 1000 });
    world.canStart = false;
    world.scaleTo(1);
    await world.pass(115_000);
    expect(world.replicas).toBe(1);
    await world.pass(30_000);
    expect(world.replicas).toBe(0);
  });

  test('stays for good with a minimum, which is restored', async () => {
    const { world } = await started({ min: 2 });
    await world.pass(600_000);
    world.scaleTo(0);
    await world.pass(5000);
    expect(world.counts).toEqual([2, 0, 2]);
  });
});

describe('more pods', () => {
  test('come at once, and go only when a minute has not needed them', async () => {
    const { world } = await awake();
    void calls(world, 45, 10_000);
    await world.pass(3500);
    expect(world.replicas).toBe(5);
    await world.pass(60_000);
    expect(world.replicas).toBe(5);
    await world.pass(15_000);
    expect(world.counts).toEqual([1, 5, 1]);
  });

  test('follow the backlog, up to the maximum', async () => {
    const { world } = await awake({ max: 7 });
    for (const backlog of [31, 5000]) {
      world.backlog = backlog;
      await world.pass(3500);
    }
    expect(world.counts).toEqual([1, 4, 7]);
  });

  test('come for short calls that no reading sees', async () => {
    const { world } = await awake({ callsPerPod: 1 });
    Object.assign(world.pods[0].usage, { endedCalls: 500, seconds: 5 });
    await world.pass(3500);
    expect(world.counts).toEqual([1, 3]);
  });

  test.each([
    ['come for requests that wait for a busy event loop', 3, [1, 3]],
    ['do not come for one slow reading', 1, [1]],
  ])('%s', async (_, slowReadings, counts) => {
    const { world } = await awake();
    const [pod] = world.pods;
    // 25 callers of a handler that computes for 20 ms.
    for (let ms = 0; ms < 15_000; ms += 100) {
      pod.readingMs = ms < slowReadings * 2000 ? 1000 : 0;
      Object.assign(pod.usage, { endedCalls: pod.usage.endedCalls + 5, seconds: pod.usage.seconds + 0.1 });
      await world.pass(100);
    }
    expect(world.counts).toEqual(counts);
  });

  test.each([
    ['come for a pod that stays too busy to answer', 600_000, [1, 2]],
    ['do not come for one missed reading', 1900, [1]],
  ])('%s', async (_, silentMs, counts) => {
    const { world } = await awake();
    world.pods[0].isBlocked = true;
    await world.pass(silentMs);
    world.pods[0].isBlocked = false;
    await world.pass(5000);
    expect(world.counts).toEqual(counts);
  });

  test('stay while an image has a call that a stopping pod would cut off', async () => {
    const { world } = await awake({ finishMs: 30_000 });
    world.scaleTo(2);
    await world.pass(10_000);
    Object.assign(world.pods[1].usage, { inFlight: 1, oldestCallMs: 31_000 });
    await world.pass(600_000);
    expect(world.replicas).toBe(2);
    world.pods[1].usage.oldestCallMs = 29_000;
    await world.pass(5000);
    expect(world.replicas).toBe(1);
  });

  test('do not come for one long call that ends', async () => {
    const { world } = await awake({ callsPerPod: 1 });
    await world.until(world.call(100_000));
    await world.pass(5000);
    expect(world.counts).toEqual([1]);
  });

  test('come when full pods turn calls away', async () => {
    const { world } = await awake({ callsPerPod: 1, maxConcurrency: 1, max: 4 });
    world.podLimit = 1;
    await keepBusy(world, 6, 20_000, 700);
    expect(world.replicas).toBe(4);
  });

  test('are kept for a minute by a waker that finds them', async () => {
    const world = new World();
    world.scaleTo(6);
    await world.pass(10_000);
    await world.until(world.addWaker());
    await world.pass(50_000);
    expect(world.replicas).toBe(6);
    await world.pass(15_000);
    expect(world.replicas).toBe(1);
  });
});
