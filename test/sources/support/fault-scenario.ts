import { setTimeout as sleep } from 'node:timers/promises';
import { Duration } from 'cdk8s';
import { Call, Rig, RigOptions, TestRecord, Upstream } from './rig';
import { Backoff } from '../../../src';
import { until } from '../../nats/support/system';
import { randomFrom } from '../../support/seeded-random';

// For a long run: FAULT_ROUNDS=20 FAULT_SEED=7 npm run test:sources -- -t faults
const SEED = Number(process.env.FAULT_SEED ?? 1);
const ROUNDS = Number(process.env.FAULT_ROUNDS ?? 1);
const KEYS = 6;
const PATIENCE_SECONDS = 120;

export const FAULTS_TIMEOUT_MS = 400_000 * ROUNDS;

export interface FaultOptions extends RigOptions {
  /** Whether the records of one key must be handled in the order in which they were sent. */
  readonly isOrdered: boolean;
  /** Runs before the first record is sent. */
  readonly onStart?: (rig: Rig) => Promise<void>;
}

type Fault = (random: () => number) => Promise<void>;

/** What the target has handled. A repeat is allowed, but no record may be handled before an earlier one of its key. */
class Tally {
  public readonly handled = new Set<string>();
  public readonly outOfOrder: string[] = [];
  public repeats = 0;
  private readonly failed = new Set<string>();

  /** It fails a first try now and then, so that order must also hold through retries. */
  public answer({ key, seq }: TestRecord): number {
    const name = `${key}:${seq}`;
    if (seq % 13 === 5 && !this.failed.has(name) && this.failed.add(name)) return 500;
    if (this.handled.has(name)) this.repeats++;
    else if (seq > 0 && !this.handled.has(`${key}:${seq - 1}`)) this.outOfOrder.push(name);
    this.handled.add(name);
    return 204;
  }
}

/** Kills a connector, the dispatcher and the source's server while records flow, and counts what the target handles. */
export async function survivesFaults(
  upstream: Upstream,
  { isOrdered, onStart, ...options }: FaultOptions,
): Promise<void> {
  const delivery = { retries: 20, backoff: Backoff.LINEAR, backoffDelay: Duration.millis(100), ...options.delivery };
  const rig = await Rig.start(upstream, { ...options, delivery });
  const tally = new Tally();
  rig.answer = (call: Call) => tally.answer(upstream.recordOf?.(call) ?? JSON.parse(call.body));
  const sent: string[] = [];
  let isSending = true;
  const sending = (async () => {
    await onStart?.(rig);
    for (let seq = 0; isSending; await sleep(40)) {
      const records = Array.from({ length: KEYS }, (_, index) => ({ key: `k${index}`, seq }));
      if (
        await upstream.send(records).then(
          () => false,
          () => true,
        )
      ) {
        continue;
      }
      sent.push(...records.map(({ key }) => `${key}:${seq}`));
      seq++;
    }
  })();
  // Only a record that was sent after a fault shows that all parts work again.
  const flowing = () => {
    const next = sent.length + 5 * KEYS;
    return until(() => expect(sent.slice(next).some((name) => tally.handled.has(name))).toBe(true), PATIENCE_SECONDS);
  };

  try {
    const random = randomFrom(SEED);
    const faults = faultsOf(rig, upstream, flowing);
    for (let round = 0; round < ROUNDS; round++) {
      for (const { fault } of faults.map((one) => ({ fault: one, rank: random() })).sort((a, b) => a.rank - b.rank)) {
        await flowing();
        await sleep(random() * 100);
        await fault(random);
      }
    }
    await flowing();
    isSending = false;
    await sending;

    await until(() => expect(sent.filter((name) => !tally.handled.has(name))).toEqual([]), PATIENCE_SECONDS);
    if (isOrdered) expect(tally.outOfOrder).toEqual([]);
    expect(await rig.deadLetters()).toEqual([]);
    process.stderr.write(
      `Seed ${SEED}, ${ROUNDS * faults.length} faults: ${sent.length} records sent, 0 lost, ` +
        `${isOrdered ? '0 out of order, ' : ''}and ${tally.repeats} handled again.\n`,
    );
  } catch (error) {
    process.stderr.write([...rig.connectors.map(({ output }) => output), ...rig.dispatcher.lines, ''].join('\n'));
    throw error;
  } finally {
    isSending = false;
    await Promise.all([sending, rig.stop()]);
  }
}

function faultsOf(rig: Rig, upstream: Upstream, flowing: () => Promise<unknown>): Fault[] {
  const ofConnector =
    (signal: NodeJS.Signals): Fault =>
    async (random) => {
      const victim = rig.connectors[Math.floor(random() * rig.connectors.length)];
      await victim.stop(signal);
      // The others take over its share, and give that back when it returns.
      await (rig.connectors.length > 1 ? flowing() : sleep(random() * 500));
      await victim.start().ready();
    };
  return [
    ...(rig.connectors.length > 0 ? [ofConnector('SIGKILL'), ofConnector('SIGTERM')] : []),
    async (random) => {
      await rig.dispatcher.stop();
      await sleep(random() * 500);
      await rig.dispatcher.start().logged('Dispatching');
    },
    async (random) => {
      await upstream.kill();
      await sleep(random() * 500);
      await upstream.start();
    },
  ];
}
