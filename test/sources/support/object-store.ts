import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { devNull, tmpdir } from 'node:os';
import { join } from 'node:path';
import {
  CreateBucketCommand,
  GetObjectCommand,
  ListBucketsCommand,
  ListObjectsV2Command,
  PutObjectCommand,
  S3Client,
} from '@aws-sdk/client-s3';
import { Secret } from 'cdk8s-plus-27';
import { installed } from './programs';
import type { SourceUnderTest } from './rig';
import { Bucket as BucketConstruct, BucketSourceOptions, Source } from '../../../src';
import { Process, until } from '../../nats/support/system';
import { freePort } from '../../support/free-port';

export const STORE_KEYS = { AWS_ACCESS_KEY_ID: 'testing', AWS_SECRET_ACCESS_KEY: 'testing-secret' };
export const WEBHOOK_TOKEN = 'a-token-for-tests-only';
/** Keeps the SDK of a process away from this machine's own profiles and identity. */
export const NO_IDENTITY = {
  AWS_EC2_METADATA_DISABLED: 'true',
  AWS_CONFIG_FILE: devNull,
  AWS_SHARED_CREDENTIALS_FILE: devNull,
};

export function clientOf(endpoint: string): S3Client {
  Object.assign(process.env, NO_IDENTITY);
  return new S3Client({
    endpoint,
    region: 'us-east-1',
    credentials: { accessKeyId: STORE_KEYS.AWS_ACCESS_KEY_ID, secretAccessKey: STORE_KEYS.AWS_SECRET_ACCESS_KEY },
    forcePathStyle: true,
    requestChecksumCalculation: 'WHEN_REQUIRED',
    responseChecksumValidation: 'WHEN_REQUIRED',
  });
}

/** A trigger's source on a bucket of the store at an address. */
export function sourceOn(
  endpoint: string,
  name: string,
  options: BucketSourceOptions,
  keys = STORE_KEYS,
): SourceUnderTest {
  return {
    source: (chart) => {
      const credentials = Secret.fromSecretName(chart, 'keys', 'keys');
      return Source.bucket(BucketConstruct.fromName(chart, 'bucket', { name, endpoint, credentials }), options);
    },
    secrets: {
      'hook/token': `${WEBHOOK_TOKEN}\n`,
      ...Object.fromEntries(Object.entries(keys).map(([key, value]) => [`keys/${key}`, value])),
    },
    env: NO_IDENTITY,
  };
}

/** A real store on this machine, which sends its notifications to `webhookPort` on loopback. */
export class ObjectStore {
  /** @param host An address of this machine. */
  public static async minio(host = '127.0.0.1'): Promise<ObjectStore> {
    const store = new ObjectStore(await freePort(), await freePort(), host);
    const { folder, port, webhookPort } = store;
    return store.run([installed('stores/bin/minio'), 'server', '--address', `${host}:${port}`, join(folder, 'data')], {
      HOME: folder,
      MINIO_UPDATE: 'off',
      MINIO_BROWSER: 'off',
      MINIO_CALLHOME_ENABLE: 'off',
      MINIO_ROOT_USER: STORE_KEYS.AWS_ACCESS_KEY_ID,
      MINIO_ROOT_PASSWORD: STORE_KEYS.AWS_SECRET_ACCESS_KEY,
      MINIO_NOTIFY_WEBHOOK_ENABLE_FN: 'on',
      MINIO_NOTIFY_WEBHOOK_ENDPOINT_FN: `http://127.0.0.1:${webhookPort}`,
      MINIO_NOTIFY_WEBHOOK_AUTH_TOKEN_FN: WEBHOOK_TOKEN,
      MINIO_NOTIFY_WEBHOOK_QUEUE_DIR_FN: join(folder, 'queue'),
    });
  }

  public static async seaweed(): Promise<ObjectStore> {
    const store = new ObjectStore(await freePort(), await freePort());
    const { folder, port, webhookPort } = store;
    const webhook = `enabled = true\nendpoint = "http://127.0.0.1:${webhookPort}"\nbearer_token = "${WEBHOOK_TOKEN}"`;
    writeFileSync(join(folder, 'notification.toml'), `[notification.webhook]\n${webhook}\n`);
    const ports = [`-s3.port=${port}`, '-s3.port.iceberg=0'];
    for (const part of ['master', 'volume', 'filer', 's3']) {
      ports.push(
        `-${part}.port.grpc=${await freePort()}`,
        ...(part === 's3' ? [] : [`-${part}.port=${await freePort()}`]),
      );
    }
    const flags =
      '-dir=. -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false -master.volumeSizeLimitMB=16 -volume.max=100 -s3';
    // It reads its settings from its working folder.
    const command = ['env', '-C', folder, installed('stores/bin/weed'), 'server', ...flags.split(' '), ...ports];
    return store.run(command, { HOME: folder, TMPDIR: folder, ...STORE_KEYS });
  }

  public readonly endpoint: string;
  public readonly s3: S3Client;

  private readonly folder = mkdtempSync(join(tmpdir(), 'cdk8s-fn-store-'));
  private process!: Process;

  private constructor(
    private readonly port: number,
    private readonly webhookPort: number,
    host = '127.0.0.1',
  ) {
    this.endpoint = `http://${host}:${port}`;
    this.s3 = clientOf(this.endpoint);
  }

  public source(name: string, options: BucketSourceOptions, keys = STORE_KEYS): SourceUnderTest {
    const source = sourceOn(this.endpoint, name, options, keys);
    return { ...source, env: { ...source.env, PORT: String(this.webhookPort) } };
  }

  public async create(Bucket: string): Promise<void> {
    await until(() => this.s3.send(new CreateBucketCommand({ Bucket })));
  }

  /** Gives its ETag. */
  public async put(Bucket: string, Key: string, Body: string | Buffer = 'x'): Promise<string> {
    const { ETag } = await this.s3.send(new PutObjectCommand({ Bucket, Key, Body: Buffer.from(Body) }));
    return JSON.parse(ETag!);
  }

  public async get(Bucket: string, Key: string): Promise<Buffer> {
    const { Body } = await this.s3.send(new GetObjectCommand({ Bucket, Key }));
    return Buffer.from(await Body!.transformToByteArray());
  }

  public async keys(Bucket: string, Prefix?: string): Promise<string[]> {
    const { Contents = [] } = await this.s3.send(new ListObjectsV2Command({ Bucket, Prefix }));
    return Contents.map(({ Key }) => Key!);
  }

  public async kill(): Promise<void> {
    await this.process.stop();
  }

  public async start(): Promise<void> {
    this.process.start();
    await until(() => this.s3.send(new ListBucketsCommand()), 90);
  }

  public async stop(): Promise<void> {
    this.s3.destroy();
    await this.kill();
    rmSync(this.folder, { recursive: true, force: true });
  }

  private async run(command: string[], env: Record<string, string>): Promise<this> {
    this.process = new Process(command, env);
    await this.start();
    return this;
  }
}
