// A job that works on an object of a bucket. Its pod runs three containers, one after the other: ours downloads the
// object, the user's works on the file, and ours uploads the results. Only ours hold the buckets' keys.

export const TransferContainer = { DOWNLOAD: 'download', UPLOAD: 'upload' } as const;

export const FILES_DIR = '/var/cdk8s-fn/files';
export const INPUT_DIR = `${FILES_DIR}/input`;
export const OUTPUT_DIR = `${FILES_DIR}/output`;

/** The variables that are the same for each object. The names are OSCAR's. */
export const FOLDER_VARIABLES = { TMP_INPUT_DIR: INPUT_DIR, TMP_OUTPUT_DIR: OUTPUT_DIR } as const;

/** The variables that follow from the event. Each is a key of the Secret that holds the event. */
export const OBJECT_VARIABLES = ['INPUT_FILE_PATH', 'STORAGE_BUCKET', 'STORAGE_OBJECT_KEY', 'EVENT_TIME'] as const;
export type ObjectVariables = Readonly<Record<(typeof OBJECT_VARIABLES)[number], string>>;

/** The variable of our containers that holds a `TransferConfig`. */
export const TRANSFER_VARIABLE = 'CDK8S_FN_TRANSFER';

export interface BucketAddress {
  readonly name: string;
  readonly region: string;
  /** Not set for Amazon S3. */
  readonly endpoint?: string;
}

/** Which of a job's files are uploaded, and what their keys start with. */
export interface OutputRule {
  readonly prefix: string;
  readonly suffixes?: readonly string[];
}

export interface TransferConfig {
  readonly bucket: BucketAddress;
  /** Set for the upload. */
  readonly output?: OutputRule;
}

interface Containers<T> {
  readonly initContainers?: readonly T[];
  readonly containers?: readonly T[];
}

/** In the order in which they start. */
export function allContainersOf<T>({ initContainers = [], containers = [] }: Containers<T>): T[] {
  return [...initContainers, ...containers];
}

/** Whether a container is one of ours that moves a job's files. A user's own may have the same name. */
export function isTransfer({ env }: { readonly env?: readonly { readonly name: string }[] }): boolean {
  return env?.some(({ name }) => name === TRANSFER_VARIABLE) ?? false;
}

export function worksOnObject(pod: Containers<Parameters<typeof isTransfer>[0]>): boolean {
  return pod.initContainers?.some(isTransfer) ?? false;
}
