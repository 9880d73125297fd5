import { readFileSync, writeFileSync } from 'node:fs';
import { loadavg } from 'node:os';
import { join } from 'node:path';
import { bundleWithClient } from '../../scripts/bundle-inputs';
import { listening, Process, until } from '../../test/nats/support/system';
import { podNode } from '../../test/sources/support/programs';
import { Rig, Upstream } from '../../test/sources/support/rig';
import { freePort } from '../../test/support/free-port';
import { median } from '../median';

/** A source, and a bare client of the same queue. They take turns, so each must acknowledge what it has read. */
export interface Contest {
  /** Its source must keep no order, as the bare chain keeps none. */
  readonly upstream: Upstream;
  /** `file` exports `read(settings, handOver: (bodies: Buffer[]) => Promise<void>)`, which reads for ever. */
  readonly bare: { readonly file: string; readonly settings: unknown };
  /** The records of one round. Default 20,000. */
  readonly count?: number;
  /** Whether the source ignores what came before its first start. */
  readonly startsAtEnd?: boolean;
  stop(): Promise<void>;
}

const ROUNDS = Number(process.env.ROUNDS ?? 3);
const SEND_AT_ONCE = 1000;
const TARGET = 0.7;
/** The first records show a process that is starting. */
const WARM_UP_SHARE = 0.1;

/** Each round fills the source, starts one reader, and times the records from there to a handler. */
export async function compareWithBareClient(name: string, contest: Contest): Promise<void> {
  const { upstream, bare, count = 20_000 } = contest;
  const rig = await Rig.start(upstream, { members: 0 });
  const program = join(rig.system.folder, 'bare-client.cjs');
  writeFileSync(program, await bundleWithClient(bare.file));
  const relayPort = await freePort();
  const handlerPort = Number(new URL(rig.system.origins.fn).port);
  const config = JSON.stringify({ program, settings: bare.settings, nats: rig.system.client, relayPort, handlerPort });
  const chain = join(__dirname, 'bare/chain.cjs');
  const relay = new Process([process.execPath, chain, 'relay', config]).start();
  const reader = new Process([podNode(), chain, 'reader', config], upstream.env);
  let sent = 0;
  let peakMiB = 0;

  const rateOf = async (start: () => Promise<Process>): Promise<number> => {
    const first = sent;
    for (; sent < first + count; sent += SEND_AT_ONCE) {
      const length = Math.min(SEND_AT_ONCE, first + count - sent);
      await upstream.send(Array.from({ length }, (_, index) => ({ key: `k${index}`, seq: sent + index })));
    }
    const seen = new Set<number>();
    const times: number[] = [];
    rig.answer = (call) => {
      const { seq } = upstream.recordOf?.(call) ?? JSON.parse(call.body);
      if (seq >= first && !seen.has(seq) && seen.add(seq)) times.push(performance.now());
      rig.calls.length = 0;
      return 204;
    };
    const running = await start();
    const check = (): void => {
      if (seen.size < count) throw new Error(`${seen.size} of ${count} records arrived.\n${running.lines.join('\n')}`);
    };
    await until(check, 120);
    const status = readFileSync(`/proc/${running.child!.pid}/status`, 'utf8');
    if (running !== reader) peakMiB = Math.max(peakMiB, Number(/VmHWM:\s+(\d+)/.exec(status)![1]) / 1024);
    await running.stop('SIGTERM');
    const warm = Math.floor(count * WARM_UP_SHARE);
    return (1000 * (count - 1 - warm)) / (times.at(-1)! - times[warm]);
  };

  try {
    await listening(relayPort);
    if (contest.startsAtEnd) {
      const first = await rig.launchConnector();
      await first.ready();
      await first.stop('SIGTERM');
    }
    const rounds: [number, number][] = [];
    for (let round = 0; round < ROUNDS; round++) {
      rounds.push([await rateOf(() => rig.launchConnector()), await rateOf(async () => reader.start())]);
    }
    const [ours, theirs] = [0, 1].map((index) => median(rounds.map((rates) => rates[index])).toFixed(0));
    const ratios = rounds.map(([a, b]) => a / b);
    const ratio = median(ratios);
    console.log(`${name}, ${ROUNDS} rounds of ${count} records, at a load average of ${loadavg()[0].toFixed(1)}:`);
    console.log(`  cdk8s-fn ${ours} records/s, bare client ${theirs} records/s, connector ${peakMiB.toFixed(0)} MiB`);
    console.log(`  ${ratio >= TARGET ? 'met' : 'MISSED'}: ${ratio.toFixed(2)} of the bare client, against ${TARGET}`);
    console.log(`  by round: ${ratios.map((one) => one.toFixed(2)).join(', ')}`);
    if (ratio < TARGET) process.exitCode = 1;
  } finally {
    await Promise.all([relay.stop(), reader.stop(), rig.stop()]);
  }
}
