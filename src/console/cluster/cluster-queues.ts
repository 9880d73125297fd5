import type * as Runner from '../../runner';
import type { Asker, DeadLetters, QueueOperations } from '../backend';
import type { Change, EventPage, EventRow, EventsQuery, QueueRef } from '../model';
import { PAGE_LENGTH, eventRowOf, pageOf } from '../rows';

export type Scope = Runner.NamespaceOptions & Runner.ChangeOptions;

/** The runner's operations on queues and dead letters. */
export class ClusterQueues implements QueueOperations {
  constructor(
    private readonly runner: typeof Runner,
    private readonly cluster: Runner.Cluster,
    private readonly scopeOf: (queue: QueueRef, asker: Asker) => Scope,
    private readonly onChange: () => void,
  ) {}

  public async events({ queue, state, after }: EventsQuery, asker: Asker): Promise<EventPage> {
    const options = { ...this.queueOf(queue, asker), states: [state], after, limit: PAGE_LENGTH + 1 };
    return pageOf(await this.runner.peekQueue(this.cluster, options));
  }

  public async deadLetter({ queue, id }: { queue: QueueRef; id: string }, asker: Asker): Promise<EventRow> {
    const { event, ...letter } = await this.runner.getDeadLetter(this.cluster, { ...this.scopeOf(queue, asker), id });
    return eventRowOf({ ...letter, state: 'dead' });
  }

  public redrive({ queue, ids }: DeadLetters, asker: Asker): Promise<Change> {
    const selection = ids ? { ids } : { trigger: queue.name };
    return this.change(this.runner.redriveDeadLetters, { ...this.scopeOf(queue, asker), ...selection });
  }

  public purgeDeadLetters({ queue, ids }: DeadLetters, asker: Asker): Promise<Change> {
    if (ids === undefined) return this.purgeQueue({ queue, state: 'dead' }, asker);
    return this.change(this.runner.purgeDeadLetters, { ...this.scopeOf(queue, asker), ids });
  }

  public purgeQueue({ queue, state }: { queue: QueueRef; state: Runner.EventState }, asker: Asker): Promise<Change> {
    return this.change(this.runner.purgeQueue, { ...this.queueOf(queue, asker), states: [state] });
  }

  public moveQueue({ queue, to }: { queue: QueueRef; to: string }, asker: Asker): Promise<Change> {
    const { trigger: from, ...scope } = this.queueOf(queue, asker);
    return this.change(this.runner.moveQueue, { ...scope, from, to });
  }

  private async change<Options extends Scope>(
    operation: (cluster: Runner.Cluster, options: Options) => Promise<Change>,
    options: Options,
  ): Promise<Change> {
    const warnings: string[] = [];
    const onEvent = (event: Runner.RunnerEvent): void =>
      void (event.type === 'warning' && warnings.push(event.message));
    // A change that has been confirmed goes on if its page is closed.
    const result = await operation(this.cluster, { ...options, onEvent, signal: undefined });
    if (result.status === 'changed') this.onChange();
    return { ...result, warnings };
  }

  private queueOf(queue: QueueRef, asker: Asker): Scope & { jetStream: string; trigger: string } {
    return { ...this.scopeOf(queue, asker), jetStream: queue.jetStream, trigger: queue.name };
  }
}
