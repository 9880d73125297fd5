import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { LineStore } from './line-store';
import { Loans } from './loans';
import { NatsLead } from './nats-lead';
import { Peers, type Question, type Reply } from './peers';
import { unlessAborted } from '../../../../engine/abort';
import type { Stored } from '../../../../engine/ports';
import { JetStreamApiCodes, type Msg } from '../../nats';
import type { HeldBytes } from '../held-bytes';
import { isUnanswered, type Link, unless } from '../link';
import type { Appender } from '../log/appender';
import type { Log } from '../log/log';
import type { Logs } from '../log/logs';
import { Progress } from '../log/progress';
import { isConflict } from '../persist';
import type { Room } from '../room';
import type { Streams } from '../streams';

export interface LeaderParts {
  readonly link: Link;
  readonly streams: Streams;
  readonly logs: Logs;
  readonly room: Room;
  readonly held: HeldBytes;
  appenderOf(queue: string): Appender;
}

export interface Wish {
  readonly queue: string;
  readonly isOrdered?: boolean;
  /** Whether to take the queue from a leader that is well. */
  readonly isSeizing?: boolean;
}

/** This dispatcher's claim to a queue, and then its lead. */
interface Turn {
  readonly wish: Wish;
  readonly ender: AbortController;
  lead?: NatsLead;
  /** The dispatcher that has asked for the queue. */
  successor?: string;
}

const AFTER_FAILURE_MS = 500;
const SEIZE_AGAIN_MS = 100;

/** Decides which dispatcher leads a queue. It is the one whose claim is the last record of the log's progress. */
export class Leaders {
  private readonly peers: Peers;
  private readonly turns = new Map<string, Turn>();
  private readonly lastTurns = new Map<string, Turn>();
  /** By the epoch of their log. */
  private readonly calls = new Map<string, Set<readonly Stored[]>>();

  constructor(private readonly parts: LeaderParts) {
    this.peers = new Peers(parts.link, (question) => this.reply(question));
  }

  public get leads(): [queue: string, lead: NatsLead][] {
    return [...this.turns].flatMap(([queue, { lead }]) => (lead ? [[queue, lead]] : []));
  }

  public leadOf(queue: string): NatsLead | undefined {
    return this.turns.get(queue)?.lead;
  }

  public async take(wish: Wish, signal: AbortSignal): Promise<NatsLead> {
    const { queue, isSeizing } = wish;
    const last = this.lastTurns.get(queue);
    this.lastTurns.delete(queue);
    if (last?.lead?.hasFailed) await sleep(AFTER_FAILURE_MS, undefined, { signal });
    for (let rival = last?.successor; ;) {
      if (rival !== undefined) {
        await (isSeizing
          ? sleep(SEIZE_AGAIN_MS, undefined, { signal })
          : this.peers.untilReleased(rival, queue, signal));
      }
      const other = this.turns.get(queue);
      if (other !== undefined) {
        if (isSeizing && !other.wish.isSeizing) other.ender.abort();
        else await once(other.ender.signal, 'abort', { signal });
        continue;
      }
      signal.throwIfAborted();
      const turn = this.begin(wish);
      const stop = (): void => turn.ender.abort();
      signal.addEventListener('abort', stop);
      try {
        rival = await unlessAborted(this.claim(turn), turn.ender.signal);
        if (turn.lead !== undefined) return turn.lead;
      } catch (error) {
        this.parts.logs.doubt(queue);
        if (signal.aborted || !(turn.ender.signal.aborted || isConflict(error))) throw error;
      } finally {
        signal.removeEventListener('abort', stop);
        if (turn.lead === undefined) stop();
      }
    }
  }

  private begin(wish: Wish): Turn {
    const turn: Turn = { wish, ender: new AbortController() };
    this.turns.set(wish.queue, turn);
    turn.ender.signal.addEventListener('abort', () => {
      this.turns.delete(wish.queue);
      if (turn.lead === undefined) return;
      this.lastTurns.set(wish.queue, turn);
      void turn.lead.released.then(() => this.peers.announceRelease());
    });
    return turn;
  }

  /** Sets the turn's `lead`, or gives the dispatcher to wait for. */
  private async claim(turn: Turn): Promise<string | undefined> {
    const { peers, parts } = this;
    const { queue, isSeizing } = turn.wish;
    const log = await parts.logs.open(queue);
    const progress = await Progress.read(log.stream);
    const { leader, holders = [] } = progress.standing;
    const isOthers = leader !== undefined && leader !== peers.id;
    if (isOthers && !isSeizing && (await peers.isLeading(leader, queue))) return leader;

    const question = { epoch: log.stream.epoch, handOver: { queue, after: progress.sequence, to: peers.id } };
    const asked = [...new Set([...holders, ...(leader === undefined ? [] : [leader])])];
    const replies = await Promise.all(asked.map((id) => peers.ask(id, question)));
    if (isOthers && replies[asked.indexOf(leader)]?.queues.includes(queue)) return leader;
    await progress.update();
    await log.catchUp();
    const now = progress.standing.leader;
    if (now !== undefined && now !== leader) return now;

    const loans = new Loans(new Map(asked.map((id, index) => [id, replies[index]?.calls ?? []])));
    const hasCrashed = now !== undefined && replies[asked.indexOf(now)] === undefined;
    await this.takeOver(turn, log, progress, loans, hasCrashed);
    return undefined;
  }

  private async takeOver(turn: Turn, log: Log, progress: Progress, loans: Loans, hasCrashed: boolean): Promise<void> {
    const { peers } = this;
    const { link, streams, room, held } = this.parts;
    const { wish, ender } = turn;
    const { queue, epoch } = log.stream;
    const lines = await (wish.isOrdered
      ? streams.ensure('lines', queue)
      : link.manager.streams
          .info(link.layout.streamOf('lines', queue))
          .catch(unless(JetStreamApiCodes.StreamNotFound)));
    ender.signal.throwIfAborted();

    const { floor: position } = progress.finished;
    const { crashes: last, reservedUntil } = progress.standing;
    const count = (last?.position === position ? last.count : 0) + Number(hasCrashed && position < log.head.next);
    const crashes = count === 0 ? undefined : { position, count };
    progress.standing = { leader: peers.id, holders: loans.holders, reservedUntil, crashes };
    if (!this.calls.has(epoch)) this.calls.set(epoch, new Set());
    const lead = new NatsLead({ log, progress, loans, held, calls: this.calls.get(epoch)!, ender });
    lead.lineStore = lines && new LineStore(log.stream, room, lines, (events) => lead.remove(events));
    for (const moved of (await lead.lineStore?.recover()) ?? []) progress.finish(moved);
    await progress.commit(true);
    lead.term = progress.sequence;
    await lead.lineStore?.open();
    if (progress.isFull) await this.checkNoneLeads(queue);
    ender.signal.throwIfAborted();

    turn.lead = lead;
    this.serve(lead, queue);
    lead.catchUp();
    const forgetHolders = (): void => void (progress.standing = { ...progress.standing, holders: undefined });
    loans.follow(peers, progress, epoch, lead.ended).then(forgetHolders, (error: unknown) => lead.fail(error));
  }

  /** A full server stores no claim, and must still drain. The pause keeps two dispatchers from asking at once. */
  private async checkNoneLeads(queue: string): Promise<void> {
    const { connection, layout } = this.parts.link;
    await sleep(Math.random() * AFTER_FAILURE_MS);
    const isLed = await connection
      .request(layout.leader(queue, 'count'))
      .then(Boolean, (error) => !isUnanswered(error));
    if (isLed) throw new Error('the server is full, and another dispatcher leads it');
  }

  /** Answers the other dispatchers for as long as it leads. */
  private serve(lead: NatsLead, queue: string): void {
    const { connection, layout } = this.parts.link;
    const appender = this.parts.appenderOf(queue);
    const answer = async ({ subject, data }: Msg): Promise<object | void> => {
      if (subject.endsWith('.add')) return appender.takeForwarded(data);
      return subject.endsWith('.added') ? lead.catchUp() : lead.count(subject.endsWith('.state'));
    };
    const subscription = connection.subscribe(layout.leader(queue, '*'), {
      callback: (error, message) => {
        if (error) return;
        // With no answer, the other dispatcher does the work itself.
        answer(message)
          .then((body) => body && message.respond(JSON.stringify(body)))
          .catch(() => undefined);
      },
    });
    appender.isLeading = true;
    lead.ended.addEventListener('abort', () => {
      appender.isLeading = false;
      // What is on its way here is still answered.
      subscription.drain().catch(() => undefined);
    });
  }

  private reply({ epoch, handOver }: Question): Reply {
    const turn = handOver && this.turns.get(handOver.queue);
    if (handOver && turn?.lead && !turn.wish.isSeizing && turn.lead.term <= handOver.after) {
      turn.successor = handOver.to;
      turn.ender.abort();
    }
    const calls = [...(this.calls.get(epoch ?? '') ?? [])];
    return { queues: [...this.turns.keys()], calls: calls.map((call) => call.map(({ position }) => position)) };
  }
}
