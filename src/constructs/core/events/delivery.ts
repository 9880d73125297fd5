import { Duration } from 'cdk8s';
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
   * How the pause between retries grows. The pause has no upper limit.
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
   * How many events the trigger delivers at once, over all pods. From 1 to 10,000. Only on JetStream.
   *
   * @default - 100, or 10 for a `JobFunction`
   */
  readonly maxConcurrency?: number;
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
}

const DEFAULT_POLICY: DeliveryPolicy = { retries: 10, backoff: Backoff.EXPONENTIAL, delayMs: 200 };
/** Knative keeps one decimal of a second, so it would read 50 ms as no time at all. */
const STEP = 100;

/** Checks some options, and lays them field by field over a policy, such as that of a trigger's channel. */
export function resolveDelivery(check: Checker, own: DeliveryOptions = {}, base = DEFAULT_POLICY): DeliveryPolicy {
  const range = { min: STEP, max: 86_400_000 };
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
  };
}
