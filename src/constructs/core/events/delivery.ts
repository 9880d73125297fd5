import { Duration, Size } from 'cdk8s';
import { MAX_BATCH_EVENTS } from '../../../contract/batch';
import { DeliveryTopology } from '../../../contract/topology';
import { Checker } from '../checks/checker';
import { ITarget } from '../target';

/**
 * How the pause between retries grows.
 */
export enum Backoff {
  /** Waits 1, 2, 4 times the delay, and so on. On Kafka, it starts at 2 times. */
  EXPONENTIAL = 'exponential',
  /** Waits 0, 1, 2 times the delay, and so on. On Kafka, it starts at 1 times. */
  LINEAR = 'linear',
}

/**
 * How an event is retried when its target fails, and where it goes after that.
 *
 * An event may be delivered more than once.
 */
export interface DeliveryOptions {
  /**
   * How many times to retry after the first failure. 0 or more, and at most 1,000 for a schedule.
   *
   * @default - 10, or 3 for a schedule
   */
  readonly retries?: number;

  /**
   * How the pause between retries grows, up to `maxBackoff`.
   *
   * @default Backoff.EXPONENTIAL
   */
  readonly backoff?: Backoff;

  /**
   * The delay that the backoff multiplies. From 100 ms to 24 hours, in steps of 100 ms.
   *
   * @default Duration.millis(200)
   */
  readonly backoffDelay?: Duration;

  /**
   * The longest pause between retries. From 100 ms to 24 hours. Only on JetStream.
   *
   * @default - no limit
   */
  readonly maxBackoff?: Duration;

  /**
   * How long to wait for each answer. From 100 ms to 24 hours, in steps of 100 ms.
   *
   * @default - the target's own timeout, or ten minutes on Kafka
   */
  readonly timeout?: Duration;

  /**
   * The target that gets an event once every try has failed.
   *
   * On Knative you must set this or `discardFailed`, unless the events come from a class that is `IN_MEMORY`.
   *
   * @default - JetStream keeps the event for `cdk8s-fn dead-letters`
   */
  readonly deadLetter?: ITarget;

  /**
   * Whether to drop an event once every try has failed. With a `deadLetter`, it is dropped only if that fails too.
   *
   * A trigger that sets this or `deadLetter` inherits neither from its channel or broker.
   *
   * @default false
   */
  readonly discardFailed?: boolean;

  /**
   * How many calls the trigger makes at once, over all pods. A batch is one call. From 1 to 10,000. Only on JetStream.
   *
   * @default - 100, or 10 for a `JobFunction`
   */
  readonly maxConcurrency?: number;

  /**
   * The attribute whose value is an event's key, such as `subject` or the name of an extension. Only on JetStream.
   *
   * The events of one key are handled one at a time, in the order in which they were stored. An event that lacks the
   * attribute has no order.
   *
   * @default - no order
   */
  readonly orderBy?: string;

  /**
   * Delivers several events in each call, which a handler reads from `event.batch`. Only on JetStream.
   *
   * @default - one event in each call
   */
  readonly batch?: BatchOptions;

  /**
   * Limits how many events are tried in a given time, retries included. The others wait. Only on JetStream.
   *
   * @default - no limit
   */
  readonly rateLimit?: RateLimitOptions;
}

/**
 * How a trigger collects events into batches. A batch is sent as soon as it reaches one of these limits.
 */
export interface BatchOptions {
  /**
   * The most events in a batch. From 1 to 1,000. A batch is never larger than `rateLimit.events`.
   */
  readonly maxSize: number;

  /**
   * The most data in a batch, up to 8 MiB. An event with more is a batch by itself.
   *
   * @default - 1 MiB, or less if a function's `maxBodySize` or a Job cannot take that much
   */
  readonly maxBytes?: Size;

  /**
   * How long to wait for a batch to fill, up to 5 minutes.
   *
   * @default - no time: a batch takes the events that are waiting
   */
  readonly maxWait?: Duration;
}

/**
 * How fast a trigger may deliver, over all pods. The tries are spread evenly.
 */
export interface RateLimitOptions {
  /**
   * How many events may be tried in each period. From 1 to 1,000,000.
   */
  readonly events: number;

  /**
   * The period, up to 24 hours.
   *
   * @default Duration.seconds(1)
   */
  readonly per?: Duration;
}

/** Checked `DeliveryOptions` with their defaults, which each backend renders in its own way. */
export interface DeliveryPolicy {
  readonly retries: number;
  readonly backoff: Backoff;
  readonly delayMs: number;
  readonly timeoutMs?: number;
  readonly deadLetter?: ITarget;
  readonly discardFailed?: true;
  readonly maxConcurrency?: number;
  readonly maxBackoffMs?: number;
  readonly orderBy?: string;
  /** The default of `maxBytes` depends on the target. */
  readonly batch?: { readonly maxSize: number; readonly maxBytes?: number; readonly maxWaitMs: number };
  readonly rateLimit?: DeliveryTopology['rateLimit'];
}

/** The options that need a queue of the trigger's own. */
export const QUEUE_OPTIONS = ['maxConcurrency', 'maxBackoff', 'orderBy', 'batch', 'rateLimit'] as const;

const DAY_MS = 86_400_000;
const DEFAULT_POLICY: DeliveryPolicy = { retries: 10, backoff: Backoff.EXPONENTIAL, delayMs: 200 };
/** Knative keeps one decimal of a second, so it would read 50 ms as no time at all. */
const STEP = 100;

/** Checks some options, and lays them field by field over a policy, such as that of a trigger's channel. */
export function resolveDelivery(check: Checker, own: DeliveryOptions = {}, base = DEFAULT_POLICY): DeliveryPolicy {
  const range = { min: STEP, max: DAY_MS };
  // The two options are one choice: what becomes of an event that has failed.
  const inherited = own.deadLetter === undefined && !own.discardFailed ? base : undefined;
  return {
    retries: check.integer('delivery.retries', own.retries) ?? base.retries,
    backoff: check.oneOf('delivery.backoff', own.backoff, Backoff, 'Backoff') ?? base.backoff,
    delayMs: check.millis('delivery.backoffDelay', own.backoffDelay, range, STEP) ?? base.delayMs,
    timeoutMs: check.millis('delivery.timeout', own.timeout, range, STEP) ?? base.timeoutMs,
    deadLetter: own.deadLetter ?? inherited?.deadLetter,
    discardFailed: (own.discardFailed ?? inherited?.discardFailed) || undefined,
    maxConcurrency:
      check.integer('delivery.maxConcurrency', own.maxConcurrency, { min: 1, max: 10_000 }) ?? base.maxConcurrency,
    maxBackoffMs: check.millis('delivery.maxBackoff', own.maxBackoff, range) ?? base.maxBackoffMs,
    orderBy: own.orderBy === undefined ? base.orderBy : checkOrderBy(check, own.orderBy),
    batch: own.batch ? resolveBatch(check, own.batch) : base.batch,
    rateLimit: own.rateLimit ? resolveRateLimit(check, own.rateLimit) : base.rateLimit,
  };
}

function checkOrderBy(check: Checker, attribute: string): string {
  const expected =
    'the name of an attribute, in lower-case letters and digits, such as "subject". ' +
    "To order by a field of the data, publish that field as the event's `subject`";
  check.matches('delivery.orderBy', attribute, /^(?!data$)[a-z0-9]+$/, expected);
  return attribute;
}

function resolveBatch(check: Checker, { maxSize, maxBytes, maxWait }: BatchOptions): DeliveryPolicy['batch'] {
  return {
    maxSize: requiredCount(check, 'delivery.batch.maxSize', maxSize, MAX_BATCH_EVENTS),
    maxBytes: check.bytes('delivery.batch.maxBytes', maxBytes),
    maxWaitMs: check.millis('delivery.batch.maxWait', maxWait, { max: 300_000 }) ?? 0,
  };
}

function resolveRateLimit(check: Checker, { events, per }: RateLimitOptions): DeliveryPolicy['rateLimit'] {
  return {
    events: requiredCount(check, 'delivery.rateLimit.events', events, 1_000_000),
    perMs: check.millis('delivery.rateLimit.per', per, { min: 1, max: DAY_MS }) ?? 1000,
  };
}

function requiredCount(check: Checker, prop: string, value: number | undefined, max: number): number {
  if (value === undefined) check.fail(`\`${prop}\` is missing, but must be a whole number, from 1 to ${max}.`);
  return check.integer(prop, value, { min: 1, max }) ?? 1;
}
