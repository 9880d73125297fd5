import { createHash } from 'node:crypto';
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import type { Directory } from './directory';
import { LocalError } from './errors';
import type { Workspace } from './pods/workspace';
import { type BucketTopology, takesKey } from '../contract/inputs/bucket';
import type { ObjectVariables } from '../contract/object-job';
import type { Result } from '../engine/delivery-rules';
import { objectVariablesOf } from '../rules/object-files';
import { suggest } from '../rules/suggestions';
import { type CloudEvent, toStructuredMessage } from '../runtime/shared/cloud-event';
import { objectEventOf } from '../runtime/shared/object-event';
import { outputFilesOf } from '../runtime/shared/output-files';
import { type FeedTrigger, type FunctionNode, isFeed, keyOf } from '../topology';

interface BucketsOptions {
  readonly directory: () => Directory;
  readonly workspace: Workspace;
  readonly feed: (trigger: FeedTrigger, event: CloudEvent) => void;
}

/** Where one run of a job has its files on this machine. */
export interface JobFiles {
  readonly inputFolder: string;
  readonly inputFile: string;
  readonly outputFolder: string;
  readonly variables: ObjectVariables;
}

/** Stands in for an app's buckets, in memory. Each starts empty, and no store is called. */
export class LocalBuckets {
  private readonly buckets = new Map<string, Map<string, Buffer>>();
  private uploads = 0;

  constructor(private readonly options: BucketsOptions) {}

  public get triggers(): FeedTrigger[] {
    const { triggers } = this.options.directory().topology;
    return triggers.filter(isFeed).filter(({ bucket }) => bucket !== undefined);
  }

  /** For a job that is run by hand: its bucket, if no other kind of trigger has a Job of it. */
  public soleOf({ endpoint }: FunctionNode): BucketTopology | undefined {
    const { triggers } = this.options.directory().topology;
    const callers = triggers.filter((trigger) => 'target' in trigger && keyOf(trigger.target) === keyOf(endpoint));
    const buckets = callers.map((trigger) => (isFeed(trigger) ? trigger.bucket : undefined));
    return buckets.every(Boolean) ? buckets[0] : undefined;
  }

  public objectsOf(name: string): ReadonlyMap<string, Buffer> {
    const names = this.triggers.flatMap(({ bucket }) => [bucket!.name, bucket!.output?.bucket ?? bucket!.name]);
    if (names.includes(name)) return this.buckets.get(name) ?? new Map();
    const hint = suggest(name, names) ?? 'Give the `name` of a Bucket that a trigger uses.';
    throw new LocalError(`The app has no bucket "${name}". ${hint}`);
  }

  /** Stores an object, and starts the triggers that take it. */
  public put(name: string, key: string, body: Buffer): void {
    const objects = this.objectsOf(name) as Map<string, Buffer>;
    this.buckets.set(name, objects.set(key, body));
    const etag = createHash('md5').update(body).digest('hex');
    const event = objectEventOf({ bucket: name, key, size: body.length, etag, version: String(++this.uploads) });
    for (const trigger of this.triggers) {
      if (trigger.bucket!.name === name && takesKey(trigger.bucket!, key)) this.options.feed(trigger, event);
    }
  }

  /** Does what the containers before and after a job's own do in a cluster. */
  public async around(
    { name, output }: BucketTopology,
    event: CloudEvent,
    run: (files: JobFiles) => Promise<Result>,
  ): Promise<Result> {
    const variables = objectVariablesOf(toStructuredMessage(event).body.toString());
    const key = variables.STORAGE_OBJECT_KEY;
    const body = this.buckets.get(variables.STORAGE_BUCKET || name)?.get(key);
    if (body === undefined) return { succeeded: false, problem: `the bucket has no object ${JSON.stringify(key)}` };

    const folder = this.options.workspace.newFolder();
    const [inputFolder, outputFolder] = [join(folder, 'input'), join(folder, 'output')];
    const inputFile = join(inputFolder, posix.basename(variables.INPUT_FILE_PATH));
    try {
      for (const path of [inputFolder, outputFolder]) mkdirSync(path);
      writeFileSync(inputFile, body);
      const result = await run({ inputFolder, inputFile, outputFolder, variables });
      return result.succeeded && output ? this.upload(outputFolder, output, key) : result;
    } finally {
      rmSync(folder, { recursive: true, force: true });
    }
  }

  private upload(folder: string, output: NonNullable<BucketTopology['output']>, inputKey: string): Result {
    try {
      for (const { path, key } of outputFilesOf(folder, output, inputKey)) {
        this.put(output.bucket, key, readFileSync(path));
      }
      return { succeeded: true };
    } catch (error) {
      return { succeeded: false, problem: (error as Error).message };
    }
  }
}
