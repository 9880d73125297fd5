import { withWeights } from './split';
import type { Survey } from './survey';
import type { CanaryFailure } from './types';
import { Provenance, beginRevision, summarize } from '../apply/revisions';
import type { Address } from '../cluster/resources';
import { RunnerError } from '../errors';
import { digestOf } from '../kube/digest';
import { LiveObject, describe, keyOf } from '../kube/object';
import { proofOf, updateBody } from '../plan/bodies';
import { resolveDesired } from '../plan/desired';
import type { Desired } from '../plan/work';
import { verdictOn } from '../readiness/rules';
import type { Snapshot, StoredRevision } from '../record/format';
import type { ReleaseRecord } from '../record/release-record';
import type { Session } from '../session';

/**
 * Sets the weights of a canary's route, and keeps the record. A canary is a revision, which has the weights that it aims
 * for and is `applying` while it runs, so `history`, `rollback` and `apply` treat a killed one as any half-done apply.
 */
export class Steering {
  /** Proves, with no write, that the route is there and that we may change it. */
  public static async prepare(session: Session, survey: Survey): Promise<Steering> {
    const [desired] = await resolveDesired(session, [{ object: survey.route }]);
    if (!(await session.api.get(desired.address))) {
      throw new RunnerError('refused', `${describe(survey.route)} has been deleted. Apply the release again first.`);
    }
    await session.api.apply(desired.address, updateBody(desired, session.release), { dryRun: true });
    return new Steering(survey, desired);
  }

  public record: ReleaseRecord;
  /** The last percentage that the server accepted. */
  public percent: number;

  private written?: { readonly desired: Desired; readonly live: LiveObject };

  private constructor(
    private readonly survey: Survey,
    private readonly original: Desired,
  ) {
    this.record = survey.record;
    this.percent = survey.shift.initialPercent;
  }

  public async begin(session: Session): Promise<void> {
    const { trigger, from, to } = this.survey.plan;
    await this.save(session, await this.withRevision(session, 100, { canary: { trigger, from, to } }));
  }

  public async moveTo(session: Session, percent: number): Promise<void> {
    const desired = this.desiredAt(percent);
    this.written = { desired, live: await session.api.apply(this.address, updateBody(desired, session.release)) };
    this.percent = percent;
  }

  /** Why the gateway does not use the latest weights yet, if it does not. Throws if they are no longer ours. */
  public async lag({ api }: Session): Promise<string | undefined> {
    const live = await api.get(this.address);
    if (!live || digestOf(live.spec) !== digestOf(this.written!.live.spec)) {
      throw new RunnerError(
        'refused',
        `Something else ${live ? 'changed' : 'deleted'} ${describe(this.survey.route)}.`,
      );
    }
    const verdict = verdictOn(live);
    return verdict.state === 'ready' ? undefined : `${verdict.reason.replace(/\.$/, '')}.`;
  }

  public async promote(session: Session): Promise<void> {
    await this.end(session, { status: 'succeeded' });
  }

  /** As after a failed apply, the way back is a revision of its own. The traffic goes first. */
  public async revert(session: Session, { cause, message }: CanaryFailure): Promise<void> {
    const { trigger, from, to } = this.survey.plan;
    const good = this.survey.record.lastGood!;
    await this.moveTo(session, 0);
    await this.end(session, cause === 'interrupted' ? { status: 'interrupted' } : { status: 'failed', error: message });
    const rollbackTo = this.survey.shift.initialPercent === 0 ? good.number : undefined;
    const revisions = await this.withRevision(session, 0, { canary: { trigger, from: to, to: from }, rollbackTo });
    await this.save(session, revisions.with(-1, { ...revisions.at(-1)!, status: 'succeeded' }));
  }

  private get address(): Address {
    return this.original.address;
  }

  private desiredAt(percent: number): Desired {
    const object = withWeights(this.survey.route, this.survey.shift.weightsAt(percent));
    return { ...this.original, manifest: { object }, digest: digestOf(object) };
  }

  private withRevision(session: Session, percent: number, provenance: Provenance): Promise<StoredRevision[]> {
    const { object } = this.desiredAt(percent).manifest;
    const snapshot: Snapshot = this.survey.snapshot.map((item) =>
      item.object === this.survey.route ? { ...item, object } : item,
    );
    const snapshotDigest = digestOf(snapshot.map((item) => digestOf(item.object)).sort());
    const { commit } = this.survey.record.lastGood!;
    return beginRevision(session, { record: this.record, snapshot, snapshotDigest }, { commit, ...provenance });
  }

  private async end(session: Session, result: Pick<StoredRevision, 'status' | 'error'>): Promise<void> {
    const error = result.error && summarize(session, result.error);
    await this.save(session, this.record.revisions.with(-1, { ...this.record.latest!, ...result, error }));
  }

  private async save(session: Session, revisions: readonly StoredRevision[]): Promise<void> {
    const { written } = this;
    const members = this.record.members.map((member) =>
      written && keyOf(member) === this.original.key
        ? { ...member, uid: written.live.metadata.uid, ...proofOf(written.desired, written.live) }
        : member,
    );
    this.record = await this.record.save(session, revisions, members);
  }
}
