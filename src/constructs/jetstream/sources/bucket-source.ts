import { Duration } from 'cdk8s';
import { Construct } from 'constructs';
import { awsSecrets } from './aws-access';
import { accessOf, Bucket, BucketAccess } from './bucket/bucket';
import { BucketNotifications, Discovery } from './bucket/notifications';
import { ObjectJob, Output } from './bucket/object-job';
import { OutputLoops } from './bucket/output-loops';
import { BucketSettings, bucketUri, OBJECT_CREATED } from '../../../contract/inputs/bucket';
import { KEY_PREFIX } from '../../../rules/buckets';
import { Checker } from '../../core/checks/checker';
import { checkOptions } from '../../core/checks/options';
import { ISource, SourceConfig, SourceContext } from '../../core/source';
import { ITarget } from '../../core/target';
import { JobFunction } from '../../function/job-function';
import { addInput } from '../add-input';

/**
 * Where a job's results go.
 */
export interface BucketOutput {
  /**
   * The folder to upload to, such as `out/`. A file's path below `$TMP_OUTPUT_DIR` follows it. Give `''` for none.
   */
  readonly prefix: string;

  /**
   * The bucket to upload to.
   *
   * @default - the one that the object came from
   */
  readonly bucket?: Bucket;

  /**
   * Uploads only the files whose names end in one of these, such as `.png`.
   *
   * @default - all files
   */
  readonly suffixes?: string[];
}

/**
 * Options for `Source.bucket`.
 */
export interface BucketSourceOptions {
  /**
   * Takes only the keys that start with this, such as `in/`.
   *
   * @default - any
   */
  readonly prefix?: string;

  /**
   * Takes only the keys that end with this, such as `.jpg`.
   *
   * @default - any
   */
  readonly suffix?: string;

  /**
   * Where the store's notifications of new objects arrive.
   *
   * @default - the bucket is polled, which needs no set-up
   */
  readonly notifications?: BucketNotifications;

  /**
   * The pause between two listings of the bucket, from 1 second to 1 day. It is at least as long as a listing takes.
   *
   * @default Duration.seconds(10)
   */
  readonly pollInterval?: Duration;

  /**
   * Whether a new trigger also takes the objects that the bucket already has. Only for polling.
   *
   * @default false
   */
  readonly fromBeginning?: boolean;

  /**
   * Where to upload what a `JobFunction` has written to `$TMP_OUTPUT_DIR`, if it succeeds.
   *
   * @default - nothing is uploaded
   */
  readonly output?: BucketOutput;
}

const FACTORY = 'Source.bucket';
const DEFAULT_INTERVAL_MS = 10_000;
const DAY_MS = 86_400_000;
const SUFFIX = /^\P{Cc}{0,512}$/u;
const PREFIX_RULE = 'with no "/" at its start, no backslash, and no part that is empty, "." or ".."';

export class BucketSource implements ISource {
  constructor(
    private readonly bucket: Bucket,
    private readonly options: BucketSourceOptions,
  ) {}

  public bindSource(trigger: SourceContext): SourceConfig {
    const { scope } = trigger;
    const check = new Checker(scope);
    const options = checkOptions(check, 'BucketSourceOptions', this.options);
    const input = accessOf(check, 'bucket', this.bucket);
    if (input === undefined) return { description: FACTORY, supportsDelivery: true, supportsReplyTo: true };

    const prefix = checkedText(check, 'prefix', options.prefix ?? '', KEY_PREFIX, `the start of a key, ${PREFIX_RULE}`);
    const suffix = checkedText(check, 'suffix', options.suffix ?? '', SUFFIX, 'the end of a key, such as ".jpg"');
    const output = options.output && resolveOutput(check, options.output, input);
    const { address: bucket } = input;
    if (output !== undefined && !trigger.allowLoop) {
      OutputLoops.of(scope).add({
        scope,
        input: { bucket, prefix, suffix },
        output: { ...output, bucket: output.bucket.address },
      });
    }
    const { by, ...connector } = discoveryOf(scope, options, input);
    const settings: BucketSettings = { bucket, prefix, suffix, by };
    const uploads = output && { ...output, bucket: output.bucket.address.name };
    return addInput(
      { ...trigger, target: targetOf(trigger, input, output) },
      {
        ...connector,
        factory: FACTORY,
        kind: 'bucket',
        label: `${bucket.name}/${prefix}${suffix && `*${suffix}`}`,
        // The filter and the address may change, and what was seen stays seen.
        identity: bucket.name,
        selection: [prefix, suffix],
        fromBeginning: options.fromBeginning || undefined,
        settings,
        // Otherwise the job of an object's older version could finish last.
        orderBy: 'subject',
        sample: { type: OBJECT_CREATED, source: bucketUri(bucket.name) },
        topology: { bucket: { name: bucket.name, prefix, suffix, output: uploads } },
      },
    ).config;
  }
}

function discoveryOf(scope: Construct, options: BucketSourceOptions, bucket: BucketAccess): Discovery {
  const check = new Checker(scope);
  const { notifications, pollInterval, fromBeginning } = options;
  const expected = 'BucketNotifications.sqs() or BucketNotifications.webhook()';
  if (notifications !== undefined && check.implements('notifications', notifications, '_bind', expected)) {
    if (pollInterval !== undefined || fromBeginning) {
      check.fail('`pollInterval` and `fromBeginning` are for polling. Remove them, or remove `notifications`.');
    }
    return notifications._bind(scope, bucket);
  }
  const intervalMs = check.millis('pollInterval', pollInterval, { min: 1000, max: DAY_MS }) ?? DEFAULT_INTERVAL_MS;
  return {
    by: { kind: 'poll', intervalMs, fromBeginning: fromBeginning || undefined },
    secrets: awsSecrets(scope, bucket.credentials),
    serviceAccount: bucket.serviceAccount,
    // Two pods would each find the same objects, and overwrite what the other has seen.
    isExclusive: true,
    // For loading the state of as many objects as it keeps track of.
    memoryMiB: 512,
  };
}

function resolveOutput(check: Checker, given: BucketOutput, input: BucketAccess): Output | undefined {
  const prefix = checkedText(
    check,
    'output.prefix',
    given.prefix,
    KEY_PREFIX,
    `a folder such as "out/", ${PREFIX_RULE}`,
  );
  check.matches('output.prefix', prefix, /(^|\/)$/, 'a folder, so end it in "/"');
  const suffixes = given.suffixes && check.nonEmpty('output.suffixes', given.suffixes, 'suffix, or be left out');
  const bucket = given.bucket === undefined ? input : accessOf(check, 'output.bucket', given.bucket);
  return (
    bucket && {
      bucket,
      prefix,
      suffixes: suffixes?.map((one) => checkedText(check, 'output.suffixes', one, SUFFIX, 'a list such as [".png"]')),
    }
  );
}

/** A job function gets the object as a file. Any other target gets only the event. */
function targetOf(
  { scope, target, delivery }: SourceContext,
  input: BucketAccess,
  output: Output | undefined,
): ITarget {
  const check = new Checker(scope);
  if (!(target instanceof JobFunction)) {
    if (output) check.fail("`output` uploads a JobFunction's files. Make one the target, or remove `output`.");
    return target;
  }
  if (delivery?.batch !== undefined) {
    check.fail("A bucket's job gets one object, at $INPUT_FILE_PATH. Remove `delivery.batch`, or target a Function.");
  }
  const job = new ObjectJob(scope, target, input, output);
  return {
    bindTarget: (context) => {
      const config = target.bindTarget(context);
      return { ...config, jobTemplate: job.wrap(config.jobTemplate) };
    },
  };
}

function checkedText(check: Checker, prop: string, given: string, pattern: RegExp, expected: string): string {
  const text = check.knownNow(prop, given);
  check.matches(prop, text, pattern, expected);
  return typeof text === 'string' ? text : '';
}
