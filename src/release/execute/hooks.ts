import { deleteOne } from './delete';
import { reportFunctionErrors } from './function-errors';
import { openGates } from './gates';
import { RunOptions, awaitLeftover, runHook } from './hook-run';
import type { Inventory } from './inventory';
import { untilRouted } from './routing';
import { WriteSome, awaited } from './stages';
import { waitUntilReady } from './wait';
import type { RolloutPhase } from '../../contract/rollout';
import { RunnerError, messageOf } from '../../kube/errors';
import { describe } from '../../kube/objects/object';
import type { ReleaseContext } from '../context';
import { ChangeSet, HookRun, Step, objectOf } from '../plan/change-set';
import { helmMarkOf, rolloutMarkOf } from '../plan/hooks/hook-marks';
import { setOf, idOf } from '../store/membership';

/** Runs the hooks of one revision, one at a time. */
export class Hooks {
  private readonly options: RunOptions;

  public constructor(
    private readonly context: ReleaseContext,
    private readonly changeSet: ChangeSet,
    private readonly inventory: Inventory,
    revision: number,
  ) {
    this.options = { revision, resumes: resumedRevisions(changeSet) };
  }

  /** Each hook waits for what it needs, even in an apply that waits for nothing else. */
  public async runBefore(writeSome: WriteSome): Promise<void> {
    // A migration must not run beside any of an earlier version, nor have its database restarted under it.
    for (const run of this.runsOf('before')) await awaitLeftover(this.context, run, this.options);
    const ready = new Set<Step>();
    await this.runPhase('before', async (run) => {
      await writeSome(run.writes);
      const needs = run.needs.filter((step) => !ready.has(step));
      await waitUntilReady(this.context, awaited(needs, this.inventory));
      await untilRouted(this.context, needs);
      needs.forEach((step) => ready.add(step));
    });
  }

  /** @param rest Resolves when the objects that the apply has not waited for are ready too. */
  public runAfter(rest: () => Promise<void>): Promise<void> {
    let allReady: Promise<void> | undefined;
    let routed: Promise<void> | undefined;
    return this.runPhase('after', async (run) => {
      if (isRolloutJob(run)) await (allReady ??= rest());
      if (this.context.wait) await (routed ??= untilRouted(this.context, this.changeSet.steps));
    });
  }

  /** Helm does not wait by default, so a chart's pods may need a hook that an apply runs only once they are ready. */
  public explainUnready(error: unknown): unknown {
    const waiting = this.runsOf('after')
      .map(({ step }) => objectOf(step))
      .filter((object) => helmMarkOf(object));
    if (waiting.length === 0 || !(error instanceof RunnerError) || error.code !== 'not-ready') return error;
    return new RunnerError(
      error.code,
      `${error.message}\nThese Helm hooks have not run, as they wait for the rollout: ${waiting.map((object) => describe(object)).join(', ')}. ` +
        'If the pods need one of them to get ready, apply with --no-wait, which runs the hooks as soon as all is written.',
    );
  }

  private runsOf(phase: RolloutPhase): HookRun[] {
    return this.changeSet.hookRuns.filter((run) => run.phase === phase);
  }

  private async runPhase(phase: RolloutPhase, prepare: (run: HookRun) => Promise<void>): Promise<void> {
    const { context, inventory } = this;
    const succeeded: HookRun[] = [];
    try {
      for (const run of this.runsOf(phase)) {
        await prepare(run);
        await openGates(context, [objectOf(run.step)]);
        inventory.attempted.set(run.step.desired.key, run.step);
        const cause = await runHook(context, run, this.options);
        if (cause !== undefined) {
          if (phase === 'after') {
            await reportFunctionErrors(context, this.changeSet.steps, run.step.desired.address.name);
          }
          await this.cleanUp([run], 'hook-failed');
          throw this.failureOf(run, cause);
        }
        succeeded.unshift(run);
      }
    } finally {
      // As under Helm, they stay until their phase ends: a later hook may use an earlier one's ServiceAccount.
      if (!context.api.signal?.aborted) await this.cleanUp(succeeded, 'hook-succeeded');
    }
  }

  private failureOf({ step, phase }: HookRun, cause: string): RunnerError {
    const lines = [`${describe(objectOf(step))} failed ${phase} the rollout: ${cause}`];
    if (phase === 'before') lines.push('The rollout did not begin.');
    else if (this.runsOf('before').some(isRolloutJob)) lines.push('What the jobs before the rollout did stays done.');
    return new RunnerError('not-ready', lines.join('\n'));
  }

  /** A hook that stays is untidy, and no reason to fail. */
  private async cleanUp(runs: readonly HookRun[], policy: string): Promise<void> {
    const { context } = this;
    for (const { step } of runs.filter((run) => helmMarkOf(objectOf(run.step))?.deletePolicies.includes(policy))) {
      const { address } = step.desired;
      try {
        const live = await context.api.get(address);
        if (live && setOf(live) === idOf(context.release)) await deleteOne(context, { address, live });
      } catch (error) {
        context.api.signal?.throwIfAborted();
        context.report({ type: 'warning', message: `A hook is left behind: ${messageOf(error)}` });
      }
    }
  }
}

function isRolloutJob({ step }: HookRun): boolean {
  return rolloutMarkOf(objectOf(step)) !== undefined;
}

/** The revisions of these same manifests that were cut short, with no other since. This apply finishes their work. */
function resumedRevisions({ record: { revisions }, snapshotDigest }: ChangeSet): number[] {
  const other = revisions.findLastIndex(
    ({ status, digest }) => digest !== snapshotDigest || (status !== 'applying' && status !== 'interrupted'),
  );
  return revisions.slice(other + 1).map(({ number }) => number);
}
