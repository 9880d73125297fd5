import { BUCKET_NAME, KEY_PREFIX, mayTrigger, REGION, STORE_ENDPOINT } from '../../rules/buckets';
import { survivesYaml } from '../../rules/yaml';
import { isCredential } from '../input/credentials';
import { Field } from '../input/field';
import { BucketFolder, BucketModel, BucketObjects } from '../model';
import { toName } from '../settings/names';

/** Where OSCAR's manual installs its own MinIO. */
const OWN_MINIO = 'http://minio.minio:9000';
const AMAZON_REGION = 'us-east-1';

/** Reads the `input` and `output` of the services of one file. */
export class Storage {
  private readonly stores = new Map<string, Omit<BucketModel, 'name'>>();

  public constructor(private readonly providers: Field) {}

  /** The folder of an input or an output. Nothing if its provider has no S3 API, or its path names no bucket. */
  public folderOf(entry: Field): BucketFolder | undefined {
    const [, type, id = 'default'] = /^(minio|s3)(?:\.(.+))?$/i.exec(entry.get('storage_provider').text() ?? '') ?? [];
    const path = entry.get('path').text() ?? '';
    const [name, ...folders] = path
      .split('/')
      .map((part) => part.trim())
      .filter(Boolean);
    const prefix = folders.map((folder) => `${folder}/`).join('');
    const isValid = BUCKET_NAME.test(name ?? '') && KEY_PREFIX.test(prefix) && isPlain(path);
    if (type === undefined || !isValid) return undefined;
    return { bucket: { name, ...this.storeOf(type.toLowerCase(), id, entry) }, prefix };
  }

  /** A job has one output here. The others are reported. */
  public outputOf(entries: readonly Field[], inputs: readonly BucketFolder[]): BucketObjects['output'] {
    let chosen: BucketObjects['output'];
    for (const entry of entries) {
      const output = inputs.length > 0 && chosen === undefined ? this.readOutput(entry) : undefined;
      const isLoop = output !== undefined && inputs.some((input) => feeds(output, input));
      if (output !== undefined && !isLoop) {
        chosen = output;
        entry.get('prefix').drop('was left out, so files are uploaded whatever their names start with.');
        continue;
      }
      entry.ignore();
      const cause = isLoop
        ? 'each would start the job again'
        : chosen
          ? 'a job has one `output`'
          : 'only a job that a bucket starts has an `output`, on MinIO or S3';
      entry.supply(
        `Nothing uploads results to ${entry.get('path').shown}, as ${cause}. Have the script do it.`,
        'code',
      );
    }
    return chosen;
  }

  private readOutput(entry: Field): BucketObjects['output'] {
    const folder = this.folderOf(entry);
    const test = (text: string): boolean => KEY_PREFIX.test(text) && isPlain(text);
    const suffixes = entry
      .get('suffix')
      .items()
      .flatMap((item) => item.matching({ test }, 'the end of a file name') || []);
    return folder && { ...folder, suffixes: suffixes.length > 0 ? suffixes : undefined };
  }

  private storeOf(type: string, id: string, user: Field): Omit<BucketModel, 'name'> {
    const key = `${type}.${id}`;
    if (!this.stores.has(key)) this.stores.set(key, this.readStore(type, id, user));
    return this.stores.get(key)!;
  }

  private readStore(type: string, id: string, user: Field): Omit<BucketModel, 'name'> {
    const provider = this.providers.get(type, id);
    const valid = (key: string, pattern: RegExp): string | undefined =>
      pattern.test(provider.get(key).peek() ?? '') ? provider.get(key).peek() : undefined;
    const secret = toName(`${id === 'default' ? type : `${type}-${id}`}-keys`, 'secret');
    const commands = ['AWS_ACCESS_KEY_ID', 'AWS_SECRET_ACCESS_KEY'].map(
      (key) => `\`cdk8s-fn secret set ${secret} ${key}\``,
    );
    user.supply(`The keys of this store were not copied. Store them with ${commands.join(' and ')}.`, 'chart');

    const [endpoint, region] = [valid('endpoint', STORE_ENDPOINT), valid('region', REGION)];
    if (type === 's3') {
      if (region === undefined) user.guess(`No region is named for this bucket, so it is ${AMAZON_REGION}.`, 'chart');
      return { secret, region: region ?? AMAZON_REGION };
    }
    if (endpoint !== undefined) return { secret, endpoint, region };
    if (id === 'default') {
      user.guess(`OSCAR's own MinIO is taken to be at ${OWN_MINIO}. Check the bucket's \`endpoint\`.`, 'chart');
      return { secret, endpoint: OWN_MINIO, region };
    }
    user.supply("No address is given for this MinIO. Set the bucket's `endpoint`.", 'chart');
    // No such host can exist, so the keys go nowhere until the user has named theirs.
    return { secret, endpoint: `https://${secret}.invalid`, region };
  }
}

function feeds(output: NonNullable<BucketObjects['output']>, { bucket, prefix }: BucketFolder): boolean {
  const isSame = bucket.name === output.bucket.name && bucket.endpoint === output.bucket.endpoint;
  return isSame && mayTrigger(output, { prefix, suffix: '' });
}

function isPlain(text: string): boolean {
  return survivesYaml(text) && !isCredential('path', text);
}
