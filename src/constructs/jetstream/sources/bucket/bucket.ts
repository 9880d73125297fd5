import { ISecret, IServiceAccount } from 'cdk8s-plus-27';
import { Construct } from 'constructs';
import { BucketAddress } from '../../../../contract/object-job';
import { BUCKET_NAME, REGION, STORE_ENDPOINT } from '../../../../rules/buckets';
import { Checker } from '../../../core/checks/checker';
import { checkOptions } from '../../../core/checks/options';

/** What stores that have no regions answer to. */
const DEFAULT_REGION = 'us-east-1';

/**
 * Options for `Bucket.fromName`.
 */
export interface BucketAttributes {
  /**
   * The bucket's name in its store.
   */
  readonly name: string;

  /**
   * The address of the store, such as `http://minio.storage.svc:9000`.
   *
   * @default - Amazon S3
   */
  readonly endpoint?: string;

  /**
   * The bucket's region. Amazon S3 needs it.
   *
   * @default - `us-east-1` with an `endpoint`
   */
  readonly region?: string;

  /**
   * A Secret with the keys `AWS_ACCESS_KEY_ID` and `AWS_SECRET_ACCESS_KEY`, and perhaps `AWS_SESSION_TOKEN`.
   *
   * @default - the pod's identity
   */
  readonly credentials?: ISecret;

  /**
   * The ServiceAccount whose identity may use the bucket, as through IRSA. Cannot be combined with `credentials`.
   *
   * @default - the connector and each job function keep their own
   */
  readonly serviceAccount?: IServiceAccount;
}

/** How pods reach a bucket. */
export interface BucketAccess extends Pick<BucketAttributes, 'credentials' | 'serviceAccount'> {
  readonly address: BucketAddress;
}

/**
 * A bucket of Amazon S3, or of any store with its API, for `Source.bucket`.
 *
 * @see /docs/buckets.md
 * @example
 * const credentials = kplus.Secret.fromSecretName(chart, 'keys', 's3-keys');
 * const uploads = Bucket.fromName(chart, 'uploads', { name: 'uploads', region: 'eu-west-1', credentials });
 */
export class Bucket extends Construct {
  /**
   * Refers to a bucket that exists. This app neither creates nor configures it.
   */
  public static fromName(scope: Construct, id: string, attributes: BucketAttributes): Bucket {
    return new Bucket(scope, id, attributes);
  }

  /**
   * The bucket's name in its store.
   */
  public readonly name: string;

  private readonly access: BucketAccess;

  private constructor(scope: Construct, id: string, attributes: BucketAttributes) {
    super(scope, id);
    const check = new Checker(this);
    const given = checkOptions(check, 'BucketAttributes', attributes);
    const { credentials, serviceAccount } = given;
    const name = (this.name = check.knownNow('name', given.name));
    const endpoint = check.knownNow('endpoint', given.endpoint);
    const region = check.knownNow('region', given.region) ?? (endpoint === undefined ? undefined : DEFAULT_REGION);
    check.matches('name', name, BUCKET_NAME, 'the name of a bucket, with no "s3://" and no path');
    check.matches('region', region, REGION, 'a region such as "eu-west-1". For a store other than S3, set `endpoint`');
    if (endpoint !== undefined) {
      const expected = 'an address such as "http://minio.storage.svc:9000", with no user and no path';
      // A login must not be shown.
      const shown = String(endpoint).includes('@') ? 'an address with a login' : endpoint;
      check.matches('endpoint', shown, STORE_ENDPOINT, expected);
    }
    if (credentials !== undefined && serviceAccount !== undefined) {
      check.fail('`credentials` and `serviceAccount` are two ways to sign in. Keep one.');
    }
    this.access = { address: { name, region: region!, endpoint }, credentials, serviceAccount };
  }

  /** @internal */
  public _access(): BucketAccess {
    return this.access;
  }
}

export function accessOf(check: Checker, prop: string, bucket: Bucket): BucketAccess | undefined {
  return check.implements(prop, bucket, '_access', 'a Bucket, from Bucket.fromName()') ? bucket._access() : undefined;
}
