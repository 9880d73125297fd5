import { CommitLog, lastCountsIn } from './commit-log';
import { NatsJournals } from './nats-journals';
import { Questions } from './questions';
import { RunFiles } from './run-files';
import type { RunCounts } from '../../../../contract/workflow';
import type { Answerer, Journals, RunStore } from '../../../../engine/workflows/ports';
import { JetStreamApiCodes, type StreamInfo } from '../../nats';
import type { Census } from '../census';
import { Metadata, RUN_ROLES } from '../layout';
import { type Link, unless } from '../link';
import type { Room } from '../room';
import type { Streams } from '../streams';

/** The engine's store of runs on NATS JetStream. */
export class NatsRunStore implements RunStore {
  private readonly questions: Questions;

  constructor(
    private readonly link: Link,
    private readonly streams: Streams,
    private readonly census: Census,
    private readonly room: Room,
  ) {
    this.questions = new Questions(link);
  }

  /** Makes sure of a workflow's streams, and gives that of its commits. */
  public async ensure(workflow: string): Promise<StreamInfo> {
    await this.streams.ensure('runs', workflow);
    return this.streams.ensure('commits', workflow);
  }

  public async open(workflow: string, answer: Answerer, closed: AbortSignal): Promise<Journals> {
    const { link, room } = this;
    const { config } = await this.ensure(workflow);
    closed.throwIfAborted();
    const log = new CommitLog(link, link.layout.commits(workflow, config.metadata![Metadata.EPOCH]));
    const commits = await log.claim();
    closed.throwIfAborted();
    this.questions.serve(workflow, answer, closed);
    return new NatsJournals({ workflow, log, files: new RunFiles(link, workflow), room }, commits, closed);
  }

  public ask(workflow: string, question: object, waitMs: number): Promise<object> {
    return this.questions.ask(workflow, question, waitMs);
  }

  /** Every workflow that has streams, also one that has left the app. */
  public async workflows(): Promise<{ name: string; counts?: RunCounts }[]> {
    const { link, census } = this;
    await census.recheck();
    const countsOf = (name: string): Promise<RunCounts | undefined> =>
      lastCountsIn(link, link.layout.commits(name, '*')).catch(unless(JetStreamApiCodes.StreamNotFound));
    return Promise.all([...census.workflows.keys()].map(async (name) => ({ name, counts: await countsOf(name) })));
  }

  public async drop(workflow: string): Promise<void> {
    const { manager, layout } = this.link;
    // The commits go last, as they have the counts by which a workflow is listed.
    for (const role of [...RUN_ROLES].reverse()) {
      await manager.streams.delete(layout.streamOf(role, workflow)).catch(unless(JetStreamApiCodes.StreamNotFound));
    }
    await this.census.readAnew();
  }
}
