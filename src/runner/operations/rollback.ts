import { rollOut } from '../apply/rollout';
import type { Cluster } from '../cluster/connect';
import { RunnerError } from '../errors';
import type { RollbackOptions } from '../options';
import type { StoredRevision } from '../record/format';
import { ReleaseRecord, isGood, loadExisting } from '../record/release-record';
import { inSession } from '../session';
import type { Outcome } from '../types';

/** Applies the manifests of an earlier revision, as a new revision. */
export function rollback(cluster: Cluster, options: RollbackOptions): Promise<Outcome> {
  const { adopt, replace, allowEmpty, deleteProtected, confirm } = options;
  return inSession(cluster, options, async (session) => {
    const record = await loadExisting(session);
    const target = options.revision === undefined ? previous(record) : numbered(record, options.revision);
    session.report({
      type: 'info',
      message: `Revision ${target.number} was applied at ${target.time} by ${target.user}.`,
    });
    const manifests = await record.snapshotOf(session, target);
    return rollOut(session, {
      request: { manifests, adopt, replace, allowEmpty, deleteProtected },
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
