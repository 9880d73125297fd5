import { createReadStream, createWriteStream, statSync } from 'node:fs';
import type { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { GetObjectCommand, ListObjectsV2Command, S3Client } from '@aws-sdk/client-s3';
import { Upload } from '@aws-sdk/lib-storage';
import { decodeKey, unquoted } from './keys';
import { bucketUri } from '../../../../contract/inputs/bucket';
import type { BucketAddress } from '../../../../contract/object-job';
import type { ObjectVersion } from '../../../shared/object-event';
import { awsClientOptions, describeAwsError } from '../../shared/aws';

const MIN_PART_BYTES = 8 * 1024 * 1024;
const MAX_PARTS = 10_000;

/** One bucket of a store with the API of S3. */
export class Store {
  /** How long it has waited for pages, in all. */
  public listingMs = 0;

  private readonly client: S3Client;

  constructor(
    private readonly bucket: BucketAddress,
    secret: (name: string) => string | undefined,
    maxAttempts?: number,
  ) {
    this.client = new S3Client({
      ...awsClientOptions(bucket, secret),
      maxAttempts,
      // Other stores have no host name for each bucket, and many refuse the checksums that the client would add.
      ...(bucket.endpoint !== undefined && {
        forcePathStyle: true,
        requestChecksumCalculation: 'WHEN_REQUIRED',
        responseChecksumValidation: 'WHEN_REQUIRED',
      }),
    });
  }

  /** Proves that the keys may be listed, and gives the time by the store's clock, which dates its objects. */
  public async time(prefix: string): Promise<number> {
    const command = new ListObjectsV2Command({ Bucket: this.bucket.name, Prefix: prefix, MaxKeys: 1 });
    let date = '';
    command.middlewareStack.add(
      (next) => async (request) => {
        const result = await next(request);
        date = (result.response as { headers: Record<string, string> }).headers.date;
        return result;
      },
      { step: 'deserialize' },
    );
    await this.client.send(command).catch(this.explain('list', prefix));
    // With no date, every object counts as new, which misses none.
    return Date.parse(date) || 0;
  }

  /** A page at a time. Stores differ in their order. */
  public async *list(prefix: string, abortSignal?: AbortSignal): AsyncGenerator<ObjectVersion[]> {
    const { name: bucket } = this.bucket;
    for (let token: string | undefined; ;) {
      // XML cannot carry every key that is not encoded.
      const request = { Bucket: bucket, Prefix: prefix, ContinuationToken: token, EncodingType: 'url' } as const;
      const startedAt = performance.now();
      const page = await this.client
        .send(new ListObjectsV2Command(request), { abortSignal })
        .catch(this.explain('list', prefix));
      this.listingMs += performance.now() - startedAt;
      yield (page.Contents ?? []).map(({ Key = '', Size: size = 0, ETag, LastModified }) => {
        const time = LastModified?.getTime();
        const key = page.EncodingType === 'url' ? decodeKey(Key) : Key;
        // Whole seconds, so that a store that begins to give finer times repeats nothing.
        return { bucket, key, size, etag: unquoted(ETag), time, version: String(Math.floor((time ?? 0) / 1000)) };
      });
      if (!page.IsTruncated) return;
      if (!page.NextContinuationToken || page.NextContinuationToken === token) {
        throw new Error('the store cut its listing short, and did not say where it goes on');
      }
      token = page.NextContinuationToken;
    }
  }

  public async download(key: string, path: string): Promise<void> {
    await this.client
      .send(new GetObjectCommand({ Bucket: this.bucket.name, Key: key }))
      .then(({ Body }) => pipeline(Body as Readable, createWriteStream(path)))
      .catch(this.explain('download', key));
  }

  /** In parts, each of which can be sent again. */
  public async upload(key: string, path: string): Promise<void> {
    const partSize = Math.max(MIN_PART_BYTES, Math.ceil(statSync(path).size / MAX_PARTS));
    const params = { Bucket: this.bucket.name, Key: key, Body: createReadStream(path) };
    await new Upload({ client: this.client, params, partSize, queueSize: 2 }).done().catch(this.explain('upload', key));
  }

  public close(): void {
    this.client.destroy();
  }

  /** The key is quoted, as it may hold a line break. */
  public uriOf(key: string): string {
    return JSON.stringify(`${bucketUri(this.bucket.name)}/${key}`);
  }

  private explain(action: string, key: string): (error: unknown) => never {
    return (error) => {
      throw new Error(`cannot ${action} ${this.uriOf(key)}: ${describeAwsError(error)}`);
    };
  }
}
