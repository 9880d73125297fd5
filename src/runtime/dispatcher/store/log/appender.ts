import { setTimeout as sleep } from 'node:timers/promises';
import type { Logs } from './logs';
import { decodePack, encodePack, type PackEntry } from './pack';
import { Refusal } from '../../../shared/refusal';
import { isUnanswered, type Link } from '../link';
import { storedBytesOf } from '../message';
import { isConflict, isMissing, persist, writeDeadline } from '../persist';
import { endOfTurn } from '../turn';

/** One slow event keeps its whole pack in memory and on disk. */
const PACK_BYTES = 512 * 1024;
const FORWARD_MS = 2000;
/** For how long a dispatcher writes by itself, after it found no leader or a silent one. */
const ALONE_MS = { none: 200, silent: 3000 };
const CONFLICTS_IN_A_ROW = 5;

/** One call of `add`. */
interface Request {
  readonly entries: readonly PackEntry[];
  readonly results: boolean[];
  readonly deadline: number;
  readonly resolve: (results: boolean[]) => void;
  readonly reject: (error: unknown) => void;
}

type Forwarded = { readonly results: boolean[] } | { readonly status: number; readonly message: string };

/**
 * Stores the due events of one queue in their order. Those that arrive during one write share the next, and so its sync.
 * Two dispatchers that both wrote would keep refusing each other, so the others forward to the queue's leader.
 */
export class Appender {
  public isLeading = false;

  private readonly waiting: Request[] = [];
  private isRunning = false;
  private aloneUntil = 0;

  constructor(
    private readonly link: Link,
    private readonly logs: Logs,
    private readonly queue: string,
  ) {}

  /** Gives false for each repeat. Rejects with a `Refusal`. */
  public add(entries: readonly PackEntry[]): Promise<boolean[]> {
    return new Promise((resolve, reject) => {
      this.waiting.push({ entries, results: [], deadline: writeDeadline(), resolve, reject });
      if (!this.isRunning) void this.run();
    });
  }

  /** Stores what another dispatcher has forwarded, and gives the answer. */
  public async takeForwarded(data: Uint8Array): Promise<Forwarded> {
    return this.add(decodePack(data).entries).then(
      (results) => ({ results }),
      ({ status, message }: Refusal) => ({ status, message }),
    );
  }

  private async run(): Promise<void> {
    const { waiting } = this;
    this.isRunning = true;
    while (waiting.length > 0) {
      await endOfTurn();
      const { entries, requests } = this.nextPack();
      try {
        const results = await this.write(entries, waiting[0].deadline);
        results.forEach((result, index) => requests[index].results.push(result));
        const done = waiting.findIndex((request) => request.results.length < request.entries.length);
        for (const request of waiting.splice(0, done < 0 ? waiting.length : done)) request.resolve(request.results);
      } catch (error) {
        // The younger requests have time left, unless the store is full.
        const isLate = error instanceof Refusal && error.status === 503;
        for (const { reject } of waiting.splice(0, isLate ? 1 : Math.max(1, new Set(requests).size))) reject(error);
      }
    }
    this.isRunning = false;
  }

  /** With the request of each entry. */
  private nextPack(): { entries: PackEntry[]; requests: Request[] } {
    // Attributes may grow when they are written as JSON.
    let room = Math.min(PACK_BYTES, this.link.maxPayload / 4);
    const pack: { entries: PackEntry[]; requests: Request[] } = { entries: [], requests: [] };
    for (const request of this.waiting) {
      for (let index = request.results.length; index < request.entries.length; index++) {
        room -= storedBytesOf(request.entries[index].event);
        if (room < 0 && pack.entries.length > 0) return pack;
        pack.entries.push(request.entries[index]);
        pack.requests.push(request);
      }
    }
    return pack;
  }

  private write(entries: readonly PackEntry[], deadline: number): Promise<boolean[]> {
    // A try whose answer was lost may have stored an entry, which the next one then takes for a repeat.
    const mayBeStored = new Set<number>();
    return persist(this.link, this.queue, deadline, async () => {
      const results = (await this.forward(entries, mayBeStored)) ?? (await this.append(entries, mayBeStored));
      return mayBeStored.size === 0 ? results : results.map((isNew, index) => isNew || mayBeStored.has(index));
    });
  }

  /** Gives nothing if no other leader has taken them. */
  private async forward(entries: readonly PackEntry[], mayBeStored: Set<number>): Promise<boolean[] | undefined> {
    const { connection, layout } = this.link;
    if (this.isLeading || performance.now() < this.aloneUntil) return undefined;
    const pack = encodePack({ first: 0, at: 0, entries });
    let answer: Forwarded;
    try {
      answer = (await connection.request(layout.leader(this.queue, 'add'), pack, { timeout: FORWARD_MS })).json();
    } catch (error) {
      if (!isUnanswered(error)) entries.forEach((_, index) => mayBeStored.add(index));
      this.aloneUntil = performance.now() + ALONE_MS[isUnanswered(error) ? 'none' : 'silent'];
      return undefined;
    }
    if ('results' in answer) return answer.results;
    throw new Refusal(answer.status, answer.message, [['retry-after', '1']]);
  }

  private async append(entries: readonly PackEntry[], mayBeStored: Set<number>): Promise<boolean[]> {
    const { link, logs, queue } = this;
    const log = await logs.open(queue);
    let results: boolean[] = [];
    for (let conflicts = 0; ; conflicts++) {
      try {
        if (conflicts > 0) await log.catchUp();
        await log.append(entries, (isNew) => (results = isNew));
        break;
      } catch (error) {
        if (isConflict(error) && conflicts < CONFLICTS_IN_A_ROW) {
          await sleep(Math.random() * 2 ** conflicts);
          continue;
        }
        if (!isConflict(error) && !isMissing(error)) results.forEach((isNew, at) => isNew && mayBeStored.add(at));
        logs.doubt(queue);
        throw error;
      }
    }
    if (!this.isLeading) link.connection.publish(link.layout.leader(queue, 'added'));
    return results;
  }
}
