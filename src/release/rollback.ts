import { inRelease } from './context';
import { shutGates } from './execute/gates';
import { rollOut } from './execute/rollout';
import type { RollbackOptions } from './options';
import { withHashesOnly } from './plan/sources/texts';
import type { Cluster } from '../kube/client/connect';
import { RunnerError } from '../kube/errors';
import { rolloutMarkOf } from './plan/hooks/hook-marks';
import type { StoredRevision } from './store/format';
import { ReleaseRecord, isGood, loadExisting } from './store/release-record';
import type { Outcome } from './types';

/** Applies the manifests of an earlier revision, as a new revision. */
export function rollback(cluster: Cluster, options: RollbackOptions): Promise<Outcome> {
  const { adopt, replace, allowEmpty, deleteProtected, allStages, confirm } = options;
  return inRelease(cluster, options, async (context) => {
    const record = await loadExisting(context);
    const target = options.revision === undefined ? previous(record) : numbered(record, options.revision);
    context.report({
      type: 'info',
      message: `Revision ${target.number} was applied at ${target.time} by ${target.user}.`,
    });
    const manifests = withHashesOnly(await record.snapshotOf(context, target));
    // A job after the rollout has a gate of its own, which says nothing of the migrations.
    const gated = manifests.map(({ object }) => object).filter((object) => rolloutMarkOf(object)?.phase !== 'after');
    if (!isGood(target) && (await shutGates(context, gated)).length > 0) {
      throw new RunnerError(
        'refused',
        `The jobs before the rollout of revision ${target.number} never succeeded, and a rollback runs none. ` +
          'Choose a revision that succeeded, or apply that code again.',
      );
    }
    return rollOut(context, {
      request: { manifests, adopt, replace, allowEmpty, deleteProtected, allStages, restores: true, claimant: options },
      confirm,
      provenance: { rollbackTo: target.number, commit: target.commit },
      undoOnFailure: false,
    });
  });
}

function previous({ revisions, latest }: ReleaseRecord): StoredRevision {
  const target = revisions.findLast(
    (revision) => isGood(revision) && (!isGood(latest!) || revision.digest !== latest!.digest),
  );
  if (!target) {
    throw new RunnerError('record', 'There is no earlier good revision to return to. `history` lists what there is.');
  }
  return target;
}

function numbered({ revisions }: ReleaseRecord, number: number): StoredRevision {
  const target = revisions.find((revision) => revision.number === number);
  if (!target) {
    throw new RunnerError(
      'record',
      `There is no revision ${number}. These are kept: ${revisions.map((kept) => kept.number).join(', ')}.`,
    );
  }
  return target;
}
