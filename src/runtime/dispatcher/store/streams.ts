import { FIRST_CONSUMER, FORMAT, isShared, Metadata, type Role } from './layout';
import { hasCode, type Link, unless } from './link';
import { DUPLICATE_WINDOW_MS, type QueueConfig, type QueueRoute, UNROUTED_MS } from '../../../contract/dispatcher';
import { randomHex } from '../../shared/ids';
import { type ConsumerConfig, JetStreamApiCodes, type StreamConfig, type StreamInfo } from '../nats';
import { SetupError } from '../setup-error';

/** How long after a dispatcher's last sign of life the events that it held go to another. */
export const ACK_WAIT_MS = 9000;
/** The part of the store that is set aside for events that no trigger took. */
export const UNROUTED_SHARE = 1 / 16;

const NANOS = 1e6;
/** How many events may be on their way from a queue's first stream to its log. */
const MAX_RELEASING = 1000;
/** JSStreamSubjectOverlapErr and JSStreamReplicasNotSupportedErr. */
const LASTING_CODES = [10065, 10074];
/** JSStreamNameExistErr and JSConsumerAlreadyExists: another dispatcher was first. */
const TAKEN_CODES = [10058, 10148];
/** Schedules are refused beside `discard: new`. With no limit set, the stream discards nothing. */
const SCHEDULING = { discard: 'old', allow_msg_schedules: true, allow_rollup_hdrs: true } as const;
const LIMITS = ['max_msgs', 'max_bytes', 'max_age', 'max_msgs_per_subject'] as const;

export function consumerOf({ config }: StreamInfo): string {
  return config.metadata?.[Metadata.CONSUMER] ?? FIRST_CONSUMER;
}

/**
 * Creates the streams and consumers that are missing, and migrates those of format 1 in place. It deletes none: they
 * may hold events, and during a rollout this pod may be the one with the older list.
 */
export class Streams {
  private readonly purposes = new Map<string, string>();
  private readonly ensuring = new Map<string, Promise<StreamInfo>>();

  constructor(private readonly link: Link) {}

  /** What marks a stream or a consumer as ours. */
  public get metadata(): Record<string, string> {
    return { [Metadata.OWNER]: this.link.layout.prefix, [Metadata.FORMAT]: String(FORMAT) };
  }

  public declare(routes: readonly QueueRoute[]): void {
    for (const { name, purpose } of routes) if (!this.purposes.has(name)) this.purposes.set(name, purpose);
  }

  /** A stream, with all that this format needs of it. */
  public ensure(role: Role, queue: string = ''): Promise<StreamInfo> {
    const stream = this.link.layout.streamOf(role, queue);
    let work = this.ensuring.get(stream);
    if (work === undefined) {
      work = this.ensureNow(stream, role, queue).finally(() => this.ensuring.delete(stream));
      this.ensuring.set(stream, work);
    }
    return work;
  }

  /** The first stream of a queue that this dispatcher delivers, with its consumer. */
  public async ensureRead({ name, purpose, maxConcurrency, delivery }: QueueConfig): Promise<StreamInfo> {
    let info = await this.ensure('queue', name);
    if (info.config.metadata?.[Metadata.PURPOSE] !== purpose) {
      info = await this.mark(info, { [Metadata.PURPOSE]: purpose, [Metadata.SINCE]: info.ts! });
    }
    const { stream, subject } = this.link.layout.place('due', name);
    // A dispatcher of format 1 that is still running makes a call for each that it is handed.
    const limit = Math.min(maxConcurrency * (delivery.batch?.maxSize ?? 1), MAX_RELEASING);
    await this.ensureConsumer(stream, consumerOf(info), { max_ack_pending: limit, filter_subject: subject });
    return info;
  }

  /**
   * Never sets `backoff`, which would overwrite `ack_wait`, or `max_deliver`, past which a message is stranded.
   *
   * @param initial What cannot be changed later.
   */
  public async ensureConsumer(
    stream: string,
    name: string,
    {
      metadata,
      ...wanted
    }: Pick<ConsumerConfig, 'max_ack_pending' | 'filter_subject' | 'filter_subjects' | 'metadata'>,
    initial: Partial<ConsumerConfig> = {},
  ): Promise<void> {
    const { consumers } = this.link.manager;
    const found = await consumers.info(stream, name).catch(unless(JetStreamApiCodes.ConsumerNotFound));
    if (found === undefined) {
      const fixed = { durable_name: name, ack_policy: 'explicit', ack_wait: ACK_WAIT_MS * NANOS } as const;
      const config = { ...fixed, ...initial, ...wanted, metadata: { ...this.metadata, ...metadata } };
      await consumers.add(stream, config).catch(unless(...TAKEN_CODES));
      return;
    }
    this.checkOurs(`consumer "${name}" of the stream "${stream}"`, found.config.metadata);
    const changed = { ...wanted, metadata: { ...found.config.metadata, ...metadata } };
    const textOf = (value: unknown): string => JSON.stringify(value ?? []);
    if (
      Object.entries(changed).some(
        ([key, value]) => textOf(value) !== textOf(found.config[key as keyof ConsumerConfig]),
      )
    ) {
      await consumers.update(stream, name, changed);
    }
  }

  public mark({ config }: StreamInfo, metadata: Record<string, string>): Promise<StreamInfo> {
    return this.link.manager.streams.update(config.name, { metadata: { ...config.metadata, ...metadata } });
  }

  public checkOurs(what: string, metadata: Record<string, string> = {}): void {
    if (metadata[Metadata.OWNER] !== this.link.layout.prefix) {
      throw new SetupError(
        `The ${what} exists and is not ours, so it is left alone. Give the JetStream another \`name\`.`,
      );
    }
    if (Number(metadata[Metadata.FORMAT]) > FORMAT) {
      throw new SetupError(`The ${what} was written by a later cdk8s-fn. Upgrade this one to read it.`);
    }
  }

  private get unroutedBytes(): number {
    return Math.floor(this.link.config.maxBytes * UNROUTED_SHARE);
  }

  private async ensureNow(name: string, role: Role, queue: string): Promise<StreamInfo> {
    const { manager, config } = this.link;
    try {
      let info =
        (await manager.streams.info(name).catch(unless(JetStreamApiCodes.StreamNotFound))) ??
        (await manager.streams.add(this.configOf(name, role, queue)).catch(unless(...TAKEN_CODES))) ??
        (await manager.streams.info(name));
      this.checkOurs(`stream "${name}"`, info.config.metadata);
      if (!isShared(role)) checkHasNoLimit(info.config, role);
      if (info.config.metadata![Metadata.ROLE] === undefined) info = await this.migrate(info, role, queue);
      if (role === 'unrouted' && info.config.max_bytes !== this.unroutedBytes) {
        await manager.streams.update(name, { max_bytes: this.unroutedBytes });
      }
      if (info.config.num_replicas < config.replicas) {
        await manager.streams.update(name, { num_replicas: config.replicas });
      }
      return info;
    } catch (error) {
      if (!hasCode(error, ...LASTING_CODES)) throw error;
      throw new SetupError(
        `The server refuses the stream "${name}": ${error.message}. Check the JetStream's \`replicas\` and \`name\`.`,
      );
    }
  }

  private configOf(name: string, role: Role, queue: string): Partial<StreamConfig> & { name: string } {
    const { layout, config } = this.link;
    const metadata = { ...this.metadata, [Metadata.ROLE]: role };
    const common = {
      name,
      storage: 'file',
      num_replicas: config.replicas,
      duplicate_window: DUPLICATE_WINDOW_MS * NANOS,
      metadata,
    } as const;
    if (role === 'seen') {
      return {
        ...common,
        subjects: [layout.seen('*').subject],
        allow_direct: true,
        max_age: DUPLICATE_WINDOW_MS * NANOS,
      };
    }
    if (role === 'runs') {
      return { ...common, subjects: [layout.runs(queue, '>').subject], allow_direct: true, max_msgs_per_subject: 1 };
    }
    if (role === 'log' || role === 'lines' || role === 'commits') {
      const epoch = randomHex();
      const { subject } = {
        log: layout.log(queue, epoch, '*'),
        lines: layout.lines(queue, '>'),
        commits: layout.commits(queue, epoch),
      }[role];
      const own = { ...metadata, ...(role !== 'lines' && { [Metadata.EPOCH]: epoch }) };
      // Nothing consumes it. A work queue has blocks of half the size, and the server frees the disk by the block.
      return { ...common, subjects: [subject], retention: 'workqueue', allow_direct: true, metadata: own };
    }
    if (role !== 'queue') {
      const limits = { max_age: UNROUTED_MS * NANOS, max_bytes: this.unroutedBytes };
      // `discard: new` keeps every dead letter, should anyone give their stream a limit.
      return { ...common, subjects: [layout.place(role).subject], ...(role === 'dead' ? { discard: 'new' } : limits) };
    }
    const purpose = this.purposes.get(queue);
    return {
      ...common,
      ...SCHEDULING,
      subjects: layout.subjectsOf(queue),
      retention: 'workqueue',
      metadata: {
        ...metadata,
        ...(purpose && { [Metadata.PURPOSE]: purpose }),
        // A server that lost its disk counts from 1 again. Under one name, a late ack would remove a new event.
        [Metadata.CONSUMER]: `dispatcher-${randomHex()}`,
      },
    };
  }

  /** No event moves, and a dispatcher of format 1 can go on using the stream. The role comes last, so this may be cut short. */
  private async migrate(info: StreamInfo, role: Role, queue: string): Promise<StreamInfo> {
    const { manager, layout } = this.link;
    const { name, metadata } = info.config;
    if (role !== 'queue') return this.mark(info, { [Metadata.ROLE]: role });
    const subjects = layout.subjectsOf(queue);
    // Unfiltered, it would be handed the delayed events at once.
    await this.ensureConsumer(name, FIRST_CONSUMER, {
      filter_subject: subjects[0],
      metadata: { [Metadata.FORMAT]: '1' },
    });
    return manager.streams.update(name, { ...SCHEDULING, subjects, metadata: { ...metadata, [Metadata.ROLE]: role } });
  }
}

function checkHasNoLimit(config: StreamConfig, role: Role): void {
  const limit = LIMITS.find((key) => config[key] > 0 && !(role === 'runs' && key === 'max_msgs_per_subject'));
  if (limit === undefined) return;
  throw new SetupError(
    `The stream "${config.name}" has a ${limit}, at which the server would drop events. Remove that limit.`,
  );
}
