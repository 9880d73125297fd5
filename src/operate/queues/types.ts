import type { EventState, QueuedEvent } from '../../contract/dispatcher';
import type { ChangeOptions, NamespaceOptions } from '../options';
import type { ChangeResult, QueueStatus } from '../types';

export type { EventState, QueuedEvent };

/** Where an operation looks for queues. */
export interface QueuesOptions extends NamespaceOptions {
  /**
   * The name of the one `JetStream` to look in.
   *
   * @default - all
   */
  readonly jetStream?: string;
}

/** Some events of one queue. */
export interface QueueEventsOptions extends QueuesOptions {
  /** The trigger's name. For a step of a sequence, give `SEQUENCE/N` or `SEQUENCE/TARGET`. */
  readonly trigger: string;
  /**
   * Only the events in these states.
   *
   * @default - all
   */
  readonly states?: readonly EventState[];
}

/** Options for `peekQueue`. */
export interface PeekQueueOptions extends QueueEventsOptions {
  /**
   * The most events to return of each state, starting with the oldest.
   *
   * @default 10
   */
  readonly limit?: number;
  /** The `id` of the last event of the page before. It needs exactly one of `states`. */
  readonly after?: string;
}

/** Options for `moveQueue`. */
export interface MoveQueueOptions extends QueuesOptions, ChangeOptions {
  /** The trigger whose events move. It may have left the app. */
  readonly from: string;
  /** A trigger of the same `JetStream`. */
  readonly to: string;
}

/** Options for `purgeQueue`. */
export interface PurgeQueueOptions extends QueueEventsOptions, ChangeOptions {}

/** Options for `exportQueues`. `trigger` may name a workflow, and with none it exports everything. `states` leaves runs out. */
export type ExportQueuesOptions = Partial<QueueEventsOptions>;

/** Options for `importQueues`. */
export interface ImportQueuesOptions extends QueuesOptions, ChangeOptions {
  /** The lines of an export: the path of a file, or their text or bytes in any pieces. */
  readonly input: string | Iterable<string | Uint8Array> | AsyncIterable<string | Uint8Array>;
  /** Imports only the events that were exported from this trigger, or the runs of this workflow. */
  readonly trigger?: string;
  /**
   * The trigger that gets the events, or the workflow that gets the runs.
   *
   * @default - the one that each was exported from
   */
  readonly to?: string;
}

/** One queue, as `listQueues` returns it. */
export interface QueueSummary extends QueueStatus {
  /** The trigger's name, or `SEQUENCE/N` for a step. */
  readonly name: string;
  /** For a step this is `SEQUENCE/TARGET`, which holds when steps are added. */
  readonly storedAs: string;
  readonly jetStream: string;
  readonly namespace: string;
  /** False if its trigger has left the app, so that nothing delivers its events. */
  readonly isDeclared: boolean;
  /** Set if it holds the turns or the calls of this workflow, and is no trigger's. */
  readonly workflow?: string;
  readonly backlog: number;
  readonly delayed: number;
  readonly deadLetters: number;
  /** Why its source cannot be read. */
  readonly problem?: string;
}

/** The result of `moveQueue`, `purgeQueue` and `importQueues`. */
export interface QueueResult {
  readonly status: ChangeResult['status'];
  /** How many events or runs were moved, deleted or stored. */
  readonly count: number;
}

/** The result of `importQueues`. */
export interface ImportQueuesResult extends QueueResult {
  /** How many events and runs were not stored, as they are there already. */
  readonly skipped: number;
  /** Set if the counts include runs. */
  readonly hasRuns?: boolean;
}
