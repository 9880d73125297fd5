import { deleteAll } from './delete';
import { Hooks } from './hooks';
import { Inventory } from './inventory';
import { pauseKeptSources, pauseReplacedSources } from './pause';
import { ProofOptions, describeUnproven, prove } from './prove';
import { awaited, writeStages } from './stages';
import { assertStartable } from './startable';
import { waitUntilReady } from './wait';
import { Kind, isKind } from '../../contract/kinds';
import { RunnerError, messageOf } from '../../kube/errors';
import { describe } from '../../kube/objects/object';
import type { ReleaseContext } from '../context';
import { Step, ChangeSet, isDeleted, writes } from '../plan/change-set';
import { contentNameOf, keepCodeInUse } from '../plan/code-in-use';
import { spareLatecomers } from '../queues/latecomers';
import { ReleaseRecord, isGood } from '../store/release-record';
import { Provenance, RecordWriter } from '../store/writer';
import type { Unproven } from '../types';

/** One attempt to make the cluster match a plan: record the intent, write, wait, prune, record the result. */
export class Attempt {
  public readonly inventory: Inventory;
  public readonly writer: RecordWriter;
  /** Whether the writes or the wait failed, so that there is something to undo. */
  public hasFailed = false;
  public unproven: readonly Unproven[] = [];

  /** The objects that this apply changed, and must undo if it fails. No rollback would mend another that is broken. */
  private readonly affected: ReadonlySet<Step>;
  private readonly makesRevision: boolean;
  private readonly proof: ProofOptions;

  public constructor(
    public readonly changeSet: ChangeSet,
    { isUndo = false } = {},
  ) {
    this.inventory = new Inventory(changeSet);
    this.writer = new RecordWriter(changeSet.record);
    this.makesRevision = changeSet.makesRevision;
    const changed = new Set(
      changeSet.steps.filter(({ action }) => action !== 'unchanged').map(({ desired }) => desired.key),
    );
    const followsFailure = !isUndo && !(changeSet.record.latest && isGood(changeSet.record.latest));
    this.proof = { isUndo, followsFailure };
    this.affected = new Set(
      changeSet.steps.filter(
        ({ desired }) => followsFailure || changed.has(desired.key) || changed.has(desired.autoscaler?.key ?? ''),
      ),
    );
    if (!this.makesRevision) this.inventory.settle(changeSet.staleObjects);
  }

  public get record(): ReleaseRecord {
    return this.writer.record;
  }

  /** Whether there is nothing to write, not even to the record. */
  public get isIdle(): boolean {
    return !this.makesRevision && !this.changeSet.steps.some(writes) && !this.inventory.differsFromRecord;
  }

  /** Needs the lock. */
  public async run(context: ReleaseContext, provenance: Provenance): Promise<void> {
    const { changeSet, inventory, writer } = this;
    if (!this.makesRevision) {
      await writeStages(context, changeSet, inventory);
      await writer.saveInventory(context, inventory.members);
      return;
    }

    // Recorded before it is written, so that whatever a killed run leaves behind is known to the next.
    const { snapshot, snapshotDigest: digest, origin } = changeSet;
    await writer.beginRevision(context, { snapshot, digest, origin, ...provenance }, inventory.members);
    try {
      const hooks = new Hooks(context, changeSet, inventory, this.record.latest!.number);
      await pauseReplacedSources(context, changeSet);
      await writeStages(context, changeSet, inventory, (writeSome) => hooks.runBefore(writeSome));
      if (context.wait) {
        await this.prove(context).catch((error: unknown) => {
          throw hooks.explainUnready(error);
        });
      }
      await hooks.runAfter(() => this.untilRestIsReady(context));
    } catch (error) {
      throw await this.recordFailure(context, error);
    }
    for (const message of describeUnproven(this.unproven)) context.report({ type: 'info', message });
    await this.prune(context);
  }

  /** Waits for the objects that this attempt did not affect. */
  public async awaitRest(context: ReleaseContext): Promise<void> {
    if (!context.wait) return;
    await this.untilRestIsReady(context).catch((error: unknown) => {
      throw this.changeSet.plan.hasChanges
        ? this.despiteSuccess('an object that it did not change is not ready', error)
        : error;
    });
  }

  private async prove(context: ReleaseContext): Promise<void> {
    const { changeSet, inventory, affected } = this;
    this.unproven = await prove(context, [...affected], inventory, this.proof);
    if (this.proof.isUndo) return;
    // The prune could take away what an unchanged workload names.
    const prunesData = changeSet.staleObjects.some(
      (stale) => isDeleted(stale) && isKind(stale.live, Kind.SECRET, Kind.CONFIG_MAP) && !contentNameOf(stale.live),
    );
    await assertStartable(context, changeSet, prunesData ? changeSet.steps : [...affected], inventory);
  }

  private async untilRestIsReady(context: ReleaseContext): Promise<void> {
    const rest = this.changeSet.steps.filter((step) => !this.affected.has(step));
    await waitUntilReady(context, awaited(rest, this.inventory));
    await assertStartable(context, this.changeSet, rest, this.inventory);
  }

  private async prune(context: ReleaseContext): Promise<void> {
    const { changeSet, inventory } = this;
    let staleObjects = changeSet.staleObjects.filter(({ blocks }) => blocks.length === 0);
    let failure: unknown;
    try {
      await pauseKeptSources(context, staleObjects);
      staleObjects = await spareLatecomers(context, changeSet, staleObjects);
      // A Job may have started on old code since the plan was made.
      const planned = staleObjects;
      const objects = changeSet.steps.map((step) => inventory.liveOf(step)!);
      staleObjects = await keepCodeInUse(context, planned, objects);
      for (const { live, keptBecause } of staleObjects.filter(
        (staleObject, index) => !isDeleted(staleObject) && isDeleted(planned[index]),
      )) {
        context.report({ type: 'info', message: `${describe(live)} is kept after all: ${keptBecause}.` });
      }
      await deleteAll(context, staleObjects.filter(isDeleted), ({ key }) => inventory.forget(key));
    } catch (error) {
      failure = error;
    }
    inventory.settle(staleObjects);
    await this.writer.endRevision(context, { status: 'succeeded' }, inventory.members);
    if (failure) throw this.despiteSuccess('its prune did not finish', failure);
  }

  private async recordFailure(context: ReleaseContext, error: unknown): Promise<unknown> {
    const code = error instanceof RunnerError ? error.code : undefined;
    if (code === 'locked') return error;
    try {
      await this.writer.endRevision(
        context,
        code === 'interrupted' ? { status: 'interrupted' } : { status: 'failed', error: messageOf(error) },
        this.inventory.members,
      );
    } catch (second) {
      return new RunnerError(
        code ?? 'cluster',
        `${messageOf(error)}\nThis could not be recorded or undone: ${messageOf(second)}`,
      );
    }
    this.hasFailed = code !== 'interrupted';
    if (this.hasFailed) return error;
    return new RunnerError(
      'interrupted',
      `Interrupted. Revision ${this.record.latest!.number} may be applied in part: apply again to finish it, or roll back.`,
    );
  }

  private despiteSuccess(problem: string, error: unknown): unknown {
    if (!(error instanceof RunnerError)) return error;
    return new RunnerError(
      error.code,
      `Revision ${this.record.latest!.number} is applied, but ${problem}.\n${error.message}`,
    );
  }
}
