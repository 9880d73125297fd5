import type { Activity } from './activity';
import type { JobFiles, LocalBuckets } from './buckets';
import type { Retrier } from './events/retrier';
import type { Fleet } from './fleet';
import { PARTIAL_STATUS } from '../contract/batch';
import type { BucketTopology } from '../contract/inputs/bucket';
import type { Result } from '../engine/delivery-rules';
import { exchange } from './http/message';
import { runJobPod, withFiles } from './pods/job-run';
import type { Workspace } from './pods/workspace';
import type { Hop, Reporter } from './reports';
import { toBatchMessage } from '../runtime/shared/batch';
import { attributesFrom, type CloudEvent, toBinaryMessage } from '../runtime/shared/cloud-event';
import { type FunctionNode, JOB_BACKOFF, keyOf } from '../topology';

interface JobsOptions {
  readonly fleet: Fleet;
  readonly buckets: LocalBuckets;
  readonly retrier: Retrier;
  readonly workspace: Workspace;
  readonly activity: Activity;
  readonly report: Reporter;
}

/** A run for a batch is reported by its first event. */
interface Run extends Omit<Hop, 'role'> {
  readonly batch?: readonly CloudEvent[];
}

/** Runs job functions as the Job controller and a JobSink do. */
export class Jobs {
  private readonly seen = new Set<string>();

  constructor(private readonly options: JobsOptions) {}

  /** A JobSink names each Job after its event, so a repeated event runs nothing. */
  public accept(node: FunctionNode, name: string, event: CloudEvent): void {
    const key = JSON.stringify([keyOf(node.endpoint), event.attributes.source, event.attributes.id]);
    if (this.seen.has(key)) return;
    this.seen.add(key);
    this.options.activity.detach(
      this.run(node, { from: name, to: name, event }, undefined, this.options.buckets.soleOf(node)),
    );
  }

  /** @param bucket Set for a run that works on an object. */
  public async run(
    node: FunctionNode,
    { batch, ...hop }: Run,
    signal?: AbortSignal,
    bucket?: BucketTopology,
  ): Promise<Result> {
    const { retries, deadlineMs } = node.job!;
    const deadline = new AbortController();
    const expire = (): void => deadline.abort(new Error(`it passed its timeout of ${deadlineMs} ms`));
    const timer = setTimeout(expire, Math.min(deadlineMs ?? Infinity, 2 ** 31 - 1));
    // A run that waits for a manual clock must not keep a script from ending.
    timer.unref();
    if (this.options.fleet.isDebugged(hop.to)) clearTimeout(timer);
    try {
      return await this.options.retrier.run({
        hop: { ...hop, role: 'job' },
        policy: { retries, backoff: JOB_BACKOFF },
        signal: signal ? AbortSignal.any([signal, deadline.signal]) : deadline.signal,
        attempt: (ending) => {
          const run = (files?: JobFiles): Promise<Result> => this.attempt(node, { ...hop, batch }, ending, files);
          return bucket ? this.options.buckets.around(bucket, hop.event, run) : run();
        },
      });
    } finally {
      clearTimeout(timer);
    }
  }

  private async attempt(
    { endpoint }: FunctionNode,
    { event, batch }: Run,
    signal: AbortSignal,
    files?: JobFiles,
  ): Promise<Result> {
    const { fleet, workspace, report } = this.options;
    const pod = fleet.podOf(endpoint);
    if (pod !== undefined) {
      return runJobPod(files ? withFiles(pod, files) : pod, batch ?? event, { workspace, report, signal });
    }
    // A stand-in has no variables of its own.
    const paths = attributesFrom({ inputfilepath: files?.inputFile, tmpoutputdir: files?.outputFolder });
    const { status } = await exchange(
      await fleet.backendOf(endpoint).origin('internal'),
      batch ? toBatchMessage(batch) : toBinaryMessage({ ...event, attributes: { ...event.attributes, ...paths } }),
      signal,
    );
    return status < 300 && status !== PARTIAL_STATUS
      ? { succeeded: true }
      : { succeeded: false, problem: `status ${status}` };
  }
}
