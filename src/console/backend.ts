import type {
  Change,
  EventPage,
  EventRow,
  EventsQuery,
  Invocation,
  InvocationResult,
  Journey,
  JourneySummary,
  LogQuery,
  LogRow,
  Overview,
  QueueRef,
  Ref,
  ReleaseHistory,
  RunRef,
  Session,
} from './model';
import type { EventState, Run, RunStatus, RunSummary } from '../runner';

/** What an operation knows of the request that asks for it. */
export interface Asker {
  /** Aborted when the page no longer waits. */
  readonly signal: AbortSignal;
  /** Whether the user has agreed to a change. If not, the page asks, and sends the request again. */
  readonly confirm: (change: string) => boolean;
}

/** Some dead letters of a queue, or with no `ids` all of them. */
export interface DeadLetters {
  readonly queue: QueueRef;
  readonly ids?: readonly string[];
}

export interface QueueOperations {
  events(request: EventsQuery, asker: Asker): Promise<EventPage>;
  deadLetter(request: { queue: QueueRef; id: string }, asker: Asker): Promise<EventRow>;
  redrive(request: DeadLetters, asker: Asker): Promise<Change>;
  purgeDeadLetters(request: DeadLetters, asker: Asker): Promise<Change>;
  purgeQueue(request: { queue: QueueRef; state: EventState }, asker: Asker): Promise<Change>;
  moveQueue(request: { queue: QueueRef; to: string }, asker: Asker): Promise<Change>;
}

export interface RunOperations {
  runs(request: { workflow?: Ref; status?: RunStatus; limit: number }, asker: Asker): Promise<RunSummary[]>;
  run(request: RunRef, asker: Asker): Promise<Run>;
  startRun(
    request: { workflow: Ref; id?: string; dataJson?: string },
    asker: Asker,
  ): Promise<{ id: string; isNew: boolean }>;
  signalRun(request: RunRef & { name: string; dataJson?: string }, asker: Asker): Promise<Change>;
  cancelRun(request: RunRef & { force?: boolean }, asker: Asker): Promise<Change>;
  retryRun(request: RunRef, asker: Asker): Promise<Change>;
}

/** All that the page can ask for. */
export interface Operations extends AppOperations, QueueOperations, RunOperations {}

export interface AppOperations {
  session(): Promise<Session>;
  overview(): Promise<Overview>;
  invoke(request: Invocation, asker: Asker): Promise<InvocationResult>;
  history(request: object, asker: Asker): Promise<ReleaseHistory[]>;
  /** Newest first. */
  journeys(): Promise<JourneySummary[]>;
  journey(request: { id: string }): Promise<Journey>;
}

/** A cluster, or an app under `dev`. */
export interface Backend extends AppOperations {
  readonly queues: QueueOperations;
  readonly runs: RunOperations;
  /** The last lines, and then each new one until the signal is aborted. */
  logs(query: LogQuery, signal: AbortSignal): AsyncIterable<LogRow>;
}

/** A request that cannot be served. Its message is for the user. */
export class ConsoleError extends Error {
  public override readonly name: string = 'ConsoleError';

  constructor(
    message: string,
    public readonly status: number = 400,
  ) {
    super(message);
  }
}
