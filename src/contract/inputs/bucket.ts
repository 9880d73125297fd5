import { SqsSettings } from './sqs';
import { BucketAddress, OutputRule } from '../object-job';

export const OBJECT_CREATED = 'cdk8s-fn.bucket.object-created';

/** The name under which a webhook's connector has its token. */
export const WEBHOOK_TOKEN = 'token';

/** Which keys of a bucket a trigger takes. Each may be empty. */
export interface KeyFilter {
  readonly prefix: string;
  readonly suffix: string;
}

export interface BucketSettings extends KeyFilter {
  readonly bucket: BucketAddress;
  /** How it learns of new objects. */
  readonly by: PollSettings | { readonly kind: 'sqs'; readonly queue: SqsSettings } | { readonly kind: 'webhook' };
}

export interface PollSettings {
  readonly kind: 'poll';
  readonly intervalMs: number;
  readonly fromBeginning?: boolean;
}

/** The data of an `OBJECT_CREATED` event. */
export interface ObjectData {
  readonly bucket: string;
  readonly key: string;
  readonly size: number;
  /** With no quotes around it. */
  readonly etag: string;
}

/** What a bucket's trigger says of itself, for local runs. */
export interface BucketTopology extends KeyFilter {
  readonly name: string;
  readonly output?: OutputRule & { readonly bucket: string };
}

/** A key that ends in a slash is what consoles create for a folder. */
export function takesKey({ prefix, suffix }: KeyFilter, key: string): boolean {
  return key.startsWith(prefix) && key.endsWith(suffix) && !key.endsWith('/');
}

export function bucketUri(name: string): string {
  return `s3://${name}`;
}
