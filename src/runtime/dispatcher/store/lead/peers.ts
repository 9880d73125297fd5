import { setTimeout as sleep } from 'node:timers/promises';
import { unlessAborted } from '../../../../engine/abort';
import { randomId } from '../../../shared/ids';
import { isUnanswered, type Link } from '../link';

export interface Question {
  /** Asks for the calls that are under way for the log with this epoch. */
  readonly epoch?: string;
  /** Asks it to give a queue up, unless it has seized that, or claimed it after the sequence `after`. */
  readonly handOver?: { readonly queue: string; readonly after: number; readonly to: string };
}

export interface Reply {
  /** The queues that it leads, or is claiming. */
  readonly queues: readonly string[];
  /** For each of those calls, the positions of its events. */
  readonly calls: readonly (readonly number[])[];
}

const ASK_MS = 1500;
const ASK_AGAIN_MS = 250;
const WATCH_MS = 500;
/** A dispatcher with no connection may be making a new one. One that is only silent may be short of processor time. */
const DEAD_AFTER_MS = { gone: 2000, silent: 9000 };

/** Asks other dispatchers what they lead and hold, and tells when one is dead. Being wrong about that repeats a call, and loses nothing. */
export class Peers {
  public readonly id = randomId();

  private readonly silences = new Map<string, { readonly since: number; until: number }>();
  private readonly polls = new Map<string, Promise<Reply | undefined>>();
  private tick?: Promise<unknown>;
  private onRelease?: () => void;

  constructor(
    private readonly link: Link,
    reply: (question: Question) => Reply,
  ) {
    const { connection, layout } = link;
    connection.subscribe(layout.peer(this.id), {
      callback: (error, message) => void (error ?? message.respond(JSON.stringify(reply(message.json())))),
    });
    connection.subscribe(layout.peer('released'), { callback: () => this.onRelease?.() });
  }

  /** Asks once. Gives `silent` while it is too early to tell, and nothing if the dispatcher is dead. */
  public async probe(id: string, question: Question): Promise<Reply | 'silent' | undefined> {
    const { link, silences } = this;
    if (!link.isConnected) return 'silent';
    const askedAt = performance.now();
    try {
      const answer = await link.connection.request(link.layout.peer(id), JSON.stringify(question), { timeout: ASK_MS });
      silences.delete(id);
      return answer.json<Reply>();
    } catch (error) {
      const now = performance.now();
      for (const [other, { until }] of silences) if (now - until > DEAD_AFTER_MS.silent) silences.delete(other);
      const silence = silences.get(id) ?? { since: askedAt, until: now };
      silences.set(id, Object.assign(silence, { until: now }));
      const silentMs = now - Math.max(silence.since, link.connectedAt);
      return link.isConnected && silentMs >= DEAD_AFTER_MS[isUnanswered(error) ? 'gone' : 'silent']
        ? undefined
        : 'silent';
    }
  }

  /** Gives nothing if the dispatcher is dead. */
  public async ask(id: string, question: Question): Promise<Reply | undefined> {
    for (;;) {
      const reply = await this.probe(id, question);
      if (reply !== 'silent') return reply;
      await sleep(ASK_AGAIN_MS, undefined, { ref: false });
    }
  }

  /** One question serves all queues that ask at a time. */
  public async isLeading(id: string, queue: string): Promise<boolean> {
    let poll = this.polls.get(id);
    if (poll === undefined) this.polls.set(id, (poll = this.ask(id, {}).finally(() => this.polls.delete(id))));
    return (await poll)?.queues.includes(queue) ?? false;
  }

  public async untilReleased(id: string, queue: string, signal: AbortSignal): Promise<void> {
    while (await unlessAborted(this.isLeading(id, queue), signal)) await unlessAborted(this.nextTick(), signal);
  }

  public announceRelease(): void {
    const { connection, layout } = this.link;
    if (!connection.isClosed()) connection.publish(layout.peer('released'));
  }

  private nextTick(): Promise<unknown> {
    return (this.tick ??= Promise.race([
      sleep(WATCH_MS),
      new Promise<void>((resolve) => (this.onRelease = resolve)),
    ]).finally(() => (this.tick = undefined)));
  }
}
