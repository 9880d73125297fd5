import { digestOf } from '../kube/digest';
import { LiveObject, keyOf, refOf } from '../kube/object';
import { proofOf } from '../plan/bodies';
import { Leftover, Step, Work, isDeleted, objectOf, writes } from '../plan/work';
import type { Member } from '../record/format';

/** The inventory of a release while an apply changes it. At every moment it covers all that may exist. */
export class Ledger {
  /** The steps whose write has been sent, whatever came of it. */
  public readonly attempted = new Map<string, Step>();

  private readonly entries = new Map<string, Member>();
  private readonly objects = new Map<string, LiveObject>();

  public constructor(private readonly work: Work) {
    const recorded = new Map(work.record.members.map((member) => [keyOf(member), member]));
    for (const member of work.bystanders) this.entries.set(keyOf(member), member);
    for (const { key, member, disowned } of work.leftovers) if (!disowned) this.entries.set(key, member);
    for (const step of work.steps) {
      const { key, manifest } = step.desired;
      const adopted = step.owner !== undefined || recorded.get(key)?.adopted || undefined;
      const uid = step.action === 'replace' ? undefined : step.live?.metadata.uid;
      this.entries.set(key, { ...refOf(objectOf(step)), uid, chart: manifest.chart, adopted });
      if (!writes(step)) this.confirm(step, step.live!);
    }
  }

  public get members(): Member[] {
    return [...this.entries.keys()].sort().map((key) => this.entries.get(key)!);
  }

  public get differsFromRecord(): boolean {
    return digestOf(this.members) !== digestOf(this.work.record.members);
  }

  /** The object of a step that is done. */
  public liveOf({ desired }: Step): LiveObject | undefined {
    return this.objects.get(desired.key);
  }

  /** Notes that an object is now as it should be. */
  public confirm({ desired }: Step, live: LiveObject): void {
    this.objects.set(desired.key, live);
    this.entries.set(desired.key, {
      ...this.entries.get(desired.key)!,
      uid: live.metadata.uid,
      ...proofOf(desired, live),
    });
  }

  public forget(key: string): void {
    this.entries.delete(key);
  }

  /** Notes that the manifests are in force: what was adopted is ours for good, and what is left over has retired. */
  public settle(leftovers: readonly Leftover[]): void {
    const update = (key: string, change: Partial<Member>): void => {
      if (this.entries.has(key)) this.entries.set(key, { ...this.entries.get(key)!, ...change });
    };
    for (const { desired } of this.work.steps) update(desired.key, { adopted: undefined });
    for (const leftover of leftovers) if (!isDeleted(leftover)) update(leftover.key, { retired: true });
  }
}
