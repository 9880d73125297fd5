import { OPEN_STATUSES, pagesOfRuns } from './read-runs';
import { IMAGE_BUILD } from '../../contract/image-build';
import type { RunCheck, RunStatus } from '../../contract/workflow';
import { mapConcurrently } from '../../kube/concurrency';
import { RunnerError, interrupted, messageOf } from '../../kube/errors';
import type { Manifest } from '../../kube/types';
import type { Replayer } from '../../local';
import { type WorkflowNode, readTopology } from '../../topology';
import type { Ask } from '../dispatcher-client';

interface CheckRequest {
  readonly manifests: readonly Manifest[];
  readonly node: WorkflowNode;
  readonly values?: Readonly<Record<string, string>>;
  readonly signal?: AbortSignal;
  /** Default `OPEN_STATUSES`. */
  readonly statuses?: readonly RunStatus[];
  /** It reads no further page after so long. */
  readonly budgetMs?: number;
}

export function workflowsIn(manifests: readonly Manifest[]): readonly WorkflowNode[] {
  return readTopology(manifests.map(({ object }) => object)).workflows;
}

/** The code is started only if there is a run to replay. */
export async function checkOpenRuns(ask: Ask, request: CheckRequest): Promise<RunCheck> {
  const { node, signal, statuses = OPEN_STATUSES, budgetMs = Infinity } = request;
  const deadline = performance.now() + budgetMs;
  const errors = new Map<string, RunCheck['problems'][number] | undefined>();
  let replayer: Replayer | undefined;
  try {
    for await (const page of pagesOfRuns(ask, '/runs/export', { workflow: node.storedAs, statuses })) {
      if (page.length > 0) replayer ??= await startReplayer(request);
      await mapConcurrently(page, async (run) => {
        const { id, status } = run.head;
        const error = await replayer!.problemOf(run, signal);
        errors.set(id, error && { id, status, error });
      }).catch((error: unknown) => cannotReplay(request, error));
      if (performance.now() > deadline) break;
    }
  } finally {
    await replayer?.stop();
  }
  return { checked: errors.size, problems: [...errors.values()].flatMap((problem) => problem ?? []) };
}

async function startReplayer(request: CheckRequest): Promise<Replayer> {
  const { manifests, node, values = {} } = request;
  const objects = manifests.map(({ object, imageBuild }) => ({ ...object, [IMAGE_BUILD]: imageBuild }));
  const local = await import('../../local');
  return local.Replayer.of(objects, node, values).catch((error: unknown) => cannotReplay(request, error));
}

function cannotReplay({ node, signal }: CheckRequest, error: unknown): never {
  if (signal?.aborted) throw interrupted();
  throw new RunnerError('not-ready', `The runs of "${node.name}" cannot be replayed here: ${messageOf(error)}`);
}
