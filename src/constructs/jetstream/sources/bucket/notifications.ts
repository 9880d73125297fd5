import { ISecret, SecretValue } from 'cdk8s-plus-27';
import { Construct } from 'constructs';
import { BucketAccess } from './bucket';
import { BucketSettings, WEBHOOK_TOKEN } from '../../../../contract/inputs/bucket';
import { Checker } from '../../../core/checks/checker';
import { isAttached } from '../../../core/checks/diagnostics';
import { checkOptions } from '../../../core/checks/options';
import { perApp } from '../../../core/checks/per-app';
import { ConnectorSpec } from '../../connector';
import { awsSecrets } from '../aws-access';
import { resolveQueue } from '../sqs-source';

/**
 * Options for `BucketNotifications.sqs`.
 */
export interface SqsNotificationOptions {
  /**
   * The URL of the queue. It must be this trigger's alone, as each message is deleted, whatever its key.
   */
  readonly queueUrl: string;

  /**
   * The queue's region.
   *
   * @default - the one in `queueUrl`
   */
  readonly region?: string;

  /**
   * A Secret with the keys `AWS_ACCESS_KEY_ID` and `AWS_SECRET_ACCESS_KEY`.
   *
   * @default - the bucket's way to sign in
   */
  readonly credentials?: ISecret;

  /**
   * Whether to allow a `queueUrl` with no TLS.
   *
   * @default false
   */
  readonly allowPlaintext?: boolean;
}

/**
 * Options for `BucketNotifications.webhook`.
 */
export interface WebhookNotificationOptions {
  /**
   * What the store must send as its bearer token or its password. It needs at least 16 characters.
   */
  readonly token: SecretValue;
}

/** How a connector learns of new objects, and what it needs for that. */
export interface Discovery extends Omit<ConnectorSpec, 'kind' | 'settings'> {
  readonly by: BucketSettings['by'];
}

const queueReaders = perApp(() => new Map<string, Construct>());

/**
 * Where a bucket's notifications arrive, for the `notifications` of `Source.bucket`. You set the store up to send them.
 *
 * @see /docs/buckets.md
 */
export class BucketNotifications {
  /**
   * Reads them from an SQS queue, which S3 fills directly or through SNS.
   */
  public static sqs(options: SqsNotificationOptions): BucketNotifications {
    return new BucketNotifications((scope, bucket) => {
      const check = new Checker(scope);
      const { credentials = bucket.credentials, ...place } = checkOptions(check, 'SqsNotificationOptions', options);
      const queue = resolveQueue(check, place);
      const other = queueReaders(scope).get(queue.queueUrl);
      if (other !== undefined && isAttached(other)) {
        check.fail(
          `${other.node.path} reads the same queue of notifications, and each would delete the other's. Give each trigger a queue.`,
        );
      }
      queueReaders(scope).set(queue.queueUrl, scope);
      const serviceAccount = credentials ? undefined : bucket.serviceAccount;
      return { by: { kind: 'sqs', queue }, secrets: awsSecrets(scope, credentials), serviceAccount };
    });
  }

  /**
   * Takes them from MinIO, Ceph or SeaweedFS, at `http://TRIGGER-connector.NAMESPACE.svc`.
   */
  public static webhook(options: WebhookNotificationOptions): BucketNotifications {
    return new BucketNotifications((scope) => {
      const { token } = checkOptions(new Checker(scope), 'WebhookNotificationOptions', options);
      // A connector mounts nothing for a secret that is not set, and this one must be reported.
      const secrets = { [WEBHOOK_TOKEN]: { prop: 'token', value: token ?? ({} as SecretValue) } };
      return { by: { kind: 'webhook' }, secrets, listensTo: 'anyone' };
    });
  }

  private constructor(private readonly binder: (scope: Construct, bucket: BucketAccess) => Discovery) {}

  /** @internal */
  public _bind(scope: Construct, bucket: BucketAccess): Discovery {
    return this.binder(scope, bucket);
  }
}
