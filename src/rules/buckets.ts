import type { KeyFilter } from '../contract/inputs/bucket';
import type { OutputRule } from '../contract/object-job';

/** Wider than Amazon's rule for new buckets, as old ones and Ceph's may have capitals and underscores. */
export const BUCKET_NAME = /^[A-Za-z0-9][\w.-]{1,253}[A-Za-z0-9]$/;
export const REGION = /^[\w-]{1,64}$/;
/** An origin, with no user, path or query. */
export const STORE_ENDPOINT = /^https?:\/\/(?:[A-Za-z0-9][\w.-]*|\[[\da-fA-F:]+\])(?::\d{1,5})?\/?$/;
/** Some stores take `.`, `..` and `//` as a path does, so two such prefixes could be one. */
export const KEY_PREFIX = /^(?!(?:.*\/)?\.{0,2}\/)[^\\\p{Cc}]{0,512}$/u;

/** Whether a trigger on the same bucket may take a file that is uploaded by this rule. */
export function mayTrigger(output: OutputRule, { prefix, suffix }: KeyFilter): boolean {
  const endsAlike = (other: string): boolean => other.endsWith(suffix) || suffix.endsWith(other);
  const startsAlike = output.prefix.startsWith(prefix) || prefix.startsWith(output.prefix);
  return startsAlike && (output.suffixes?.some(endsAlike) ?? true);
}
