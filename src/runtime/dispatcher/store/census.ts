import { Metadata, type Role, RUN_ROLES } from './layout';
import type { Link } from './link';
import { MARKS_BYTES } from './message';
import type { StreamInfo } from '../nats';

interface DeadShare {
  readonly count: number;
  /** The size of its newest letter, which stands for all of them. */
  readonly sampleBytes: number;
}

/** When the store seems full, it is looked at again this often at most. */
const RECHECK_MS = 100;
/** The events of a smaller log need too little room to be counted. */
const COUNTED_BYTES = 64 * 1024;
/** What a dead letter's own message adds to an event that was in a pack. */
const UNPACKED_BYTES = 100;

/** What the streams held when they were last read, and what this dispatcher has added since. */
export class Census {
  /** The streams of the queues, by the queue's name. */
  public queues: ReadonlyMap<string, StreamInfo> = new Map();
  public logs: ReadonlyMap<string, StreamInfo> = new Map();
  public lines: ReadonlyMap<string, StreamInfo> = new Map();
  /** How many bytes the streams of each workflow hold, also of one that has left the app. */
  public workflows: ReadonlyMap<string, number> = new Map();
  public dead: ReadonlyMap<string, DeadShare> = new Map();
  /** Set while format 1's stream of delayed events holds any. */
  public waiting?: StreamInfo;
  /** With room for each event to become a dead letter. */
  public totalBytes = 0;
  /** Hears the server's time at each reading. */
  public onTime?: (serverMs: number) => void;
  /** Gives how many events a queue's log holds, which the server cannot tell. */
  public countLogged?: (queue: string) => Promise<number>;

  private bytes = new Map<string, number>();
  private deadVersion = '';
  private reading?: Promise<void>;
  private readAt = -Infinity;

  constructor(private readonly link: Link) {}

  /** All that one queue holds, its delayed events and dead letters included. */
  public bytesOf(queue: string): number {
    return this.bytes.get(queue) ?? 0;
  }

  /** The queue that a workflow's runs count towards. A start puts an event there, so starts are what a full store refuses. */
  public accountOf(workflow: string): string {
    return this.link.config.workflows?.find(({ name }) => name === workflow)?.turns ?? `${workflow}/`;
  }

  /** Counts a write until the next reading shows it. */
  public add(queue: string, bytes: number): void {
    this.bytes.set(queue, this.bytesOf(queue) + bytes);
    this.totalBytes += bytes;
  }

  /** What was counted may have been delivered since. */
  public async recheck(): Promise<void> {
    if (performance.now() - this.readAt > RECHECK_MS) await this.read();
  }

  public read(): Promise<void> {
    return (this.reading ??= this.readNow().finally(() => (this.reading = undefined)));
  }

  /** Gives no reading that began before this call. */
  public async readAnew(): Promise<void> {
    await this.reading?.catch(() => undefined);
    await this.read();
  }

  /** How many messages each queue has in a stream that all share. */
  public async countsIn(stream: string): Promise<Map<string, number>> {
    const { manager, layout } = this.link;
    const { subjects = {} } = (await manager.streams.info(stream, { subjects_filter: '>' })).state;
    return new Map(Object.entries(subjects).map(([subject, count]) => [layout.queueOf(subject), count]));
  }

  private async readNow(): Promise<void> {
    const { layout } = this.link;
    const lists = await Promise.all([`${layout.prefix}.>`, layout.logSubjects].map((subject) => this.list(subject)));
    const counted = new Map(this.bytes);
    const byName = new Map(lists.flat().map((info) => [info.config.name, info]));
    const [dead, waiting] = [byName.get(layout.deadStream), byName.get(layout.waitingStream)];
    if (dead?.ts) this.onTime?.(Date.parse(dead.ts));
    await this.readDeadShares(dead);

    const streamsOf = (role: Role): Map<string, StreamInfo> => {
      const own = [...byName.values()].filter(({ config }) => config.name.startsWith(layout.streamOf(role)));
      return new Map(own.map((info) => [layout.ownerOf(role, info.config.name), info]));
    };
    [this.queues, this.logs, this.lines] = [streamsOf('queue'), streamsOf('log'), streamsOf('lines')];
    const workflows = new Map<string, number>();
    for (const [name, { state }] of RUN_ROLES.flatMap((role) => [...streamsOf(role)])) {
      workflows.set(name, (workflows.get(name) ?? 0) + state.bytes);
    }
    this.workflows = workflows;
    this.waiting = waiting?.state.messages ? waiting : undefined;
    const sizes = await Promise.all(
      [...this.queues.keys()].map(async (name) => [name, await this.sizeOf(name)] as const),
    );
    // What was added while the logs were counted is not in the lists.
    const added = [...this.bytes].map(([name, bytes]) => [name, bytes - (counted.get(name) ?? 0)] as const);
    this.bytes = new Map(sizes);
    const sharedBytes = (waiting?.state.bytes ?? 0) + (byName.get(layout.streamOf('seen'))?.state.bytes ?? 0);
    this.totalBytes = sizes.reduce((sum, [, bytes]) => sum + bytes, sharedBytes);
    for (const [name, bytes] of added) if (bytes > 0) this.add(name, bytes);
    for (const [name, bytes] of workflows) this.add(this.accountOf(name), bytes);
    const weight = [...this.dead.values()].reduce((sum, { count, sampleBytes }) => sum + count * sampleBytes, 0);
    for (const [name, { count, sampleBytes }] of this.dead) {
      this.add(name, (dead!.state.bytes * count * sampleBytes) / weight);
    }
    this.readAt = performance.now();
  }

  private async list(subject: string): Promise<StreamInfo[]> {
    const { manager, layout, connection } = this.link;
    const found: StreamInfo[] = [];
    // Several servers leave out of their list a stream that has no leader, which would then seem to be empty.
    const silent = new Set<string>();
    if (connection.info?.cluster) for await (const name of manager.streams.names(subject)) silent.add(name);
    for await (const info of manager.streams.list(subject)) {
      silent.delete(info.config.name);
      if (info.config.metadata?.[Metadata.OWNER] === layout.prefix) found.push(info);
    }
    if (silent.size > 0) throw new Error(`the stream "${[...silent][0]}" does not answer`);
    return found;
  }

  private async sizeOf(queue: string): Promise<number> {
    const logBytes = this.logs.get(queue)?.state.bytes ?? 0;
    const logged = logBytes < COUNTED_BYTES ? 0 : ((await this.countLogged?.(queue)) ?? 0);
    return [this.queues.get(queue), this.lines.get(queue)].reduce(
      (sum, info) => sum + (info ? info.state.bytes + info.state.messages * MARKS_BYTES : 0),
      logBytes + logged * (MARKS_BYTES + UNPACKED_BYTES),
    );
  }

  /** The server counts the messages of each subject, but the bytes only of the whole stream. */
  private async readDeadShares(info: StreamInfo | undefined): Promise<void> {
    const { manager, layout } = this.link;
    const version = `${info?.state.messages} ${info?.state.last_seq}`;
    if (version === this.deadVersion) return;
    const shares = new Map<string, DeadShare>();
    for (const [queue, count] of info?.state.messages ? await this.countsIn(layout.deadStream) : []) {
      const known = this.dead.get(queue);
      const { stream, subject } = layout.place('dead', queue);
      const newest =
        known && count <= known.count ? null : await manager.streams.getMessage(stream, { last_by_subj: subject });
      shares.set(queue, {
        count,
        sampleBytes: newest ? newest.data.length + MARKS_BYTES : (known?.sampleBytes ?? MARKS_BYTES),
      });
    }
    [this.dead, this.deadVersion] = [shares, version];
  }
}
