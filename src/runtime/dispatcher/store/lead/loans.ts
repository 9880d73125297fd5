import { EventEmitter, once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Peers, Reply } from './peers';
import { unlessAborted } from '../../../../engine/abort';
import type { Stored } from '../../../../engine/ports';
import type { Progress } from '../log/progress';

const FIRST_PAUSE_MS = 10;
const MAX_PAUSE_MS = 250;

/** The events that earlier leaders still had in calls when this one took over. */
export class Loans {
  /** The holder of each position whose call has not ended. */
  private readonly open = new Map<number, string>();
  /** For each call that has ended, whether it finished its event. */
  private readonly ended = new Map<number, boolean>();
  private readonly events = new EventEmitter().setMaxListeners(0);

  /** @param byHolder The calls that each has under way. */
  constructor(private readonly byHolder: ReadonlyMap<string, Reply['calls']>) {
    for (const [holder, calls] of byHolder) for (const position of calls.flat()) this.open.set(position, holder);
  }

  /** Each resolves when its call has ended. */
  public get calls(): Promise<void>[] {
    return [...this.byHolder.values()].flat().map((positions) => this.untilEnded(positions));
  }

  public get holders(): string[] {
    return [...new Set(this.open.values())];
  }

  public has(position: number): boolean {
    return this.open.size + this.ended.size > 0 && (this.open.has(position) || this.ended.has(position));
  }

  public async takeBack(events: readonly Stored[], signal: AbortSignal): Promise<Set<Stored>> {
    await unlessAborted(this.untilEnded(events.map(({ position }) => position)), signal);
    const finished = new Set(events.filter(({ position }) => this.ended.get(position)));
    for (const { position } of events) this.ended.delete(position);
    return finished;
  }

  /** Resolves when all those calls have ended, or their holders have died. */
  public async follow(peers: Peers, progress: Progress, epoch: string, signal: AbortSignal): Promise<void> {
    for (let pauseMs = FIRST_PAUSE_MS; this.open.size > 0; pauseMs = Math.min(2 * pauseMs, MAX_PAUSE_MS)) {
      await sleep(pauseMs, undefined, { signal });
      const { holders } = this;
      const replies = await Promise.all(holders.map((holder) => peers.probe(holder, { epoch })));
      const running = new Set(replies.flatMap((reply) => (typeof reply === 'object' ? reply.calls.flat() : [])));
      // A holder stores what it has finished before it leaves that out of its answer.
      await progress.readDone();
      const { done } = progress;
      for (const [position, holder] of this.open) {
        const isRunning = replies[holders.indexOf(holder)] === 'silent' || running.has(position);
        if (isRunning && !done.has(position)) continue;
        this.open.delete(position);
        this.ended.set(position, done.has(position));
      }
      this.events.emit('ended');
    }
  }

  private async untilEnded(positions: readonly number[]): Promise<void> {
    while (positions.some((position) => this.open.has(position))) await once(this.events, 'ended');
  }
}
