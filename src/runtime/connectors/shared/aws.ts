import { AwsKey } from '../../../contract/inputs/aws';

export interface AwsPlace {
  readonly region: string;
  /** By default, AWS's own for the region. */
  readonly endpoint?: string;
}

interface AwsKeys {
  readonly accessKeyId: string;
  readonly secretAccessKey: string;
  readonly sessionToken?: string;
}

export interface AwsClientOptions extends AwsPlace {
  readonly credentials?: AwsKeys;
  readonly requestHandler: { readonly connectionTimeout: number; readonly socketTimeout: number };
}

/** Longer than the 20 s for which SQS holds a receive. */
const SILENCE_MS = 30_000;

/** The options of any client of the AWS SDK. With no keys among the secrets, the SDK finds the pod's identity. */
export function awsClientOptions(
  { region, endpoint }: AwsPlace,
  secret: (name: string) => string | undefined,
): AwsClientOptions {
  // A Secret that was made from a file often ends in a line break.
  const [accessKeyId, secretAccessKey, token] = [AwsKey.ID, AwsKey.SECRET, AwsKey.TOKEN].map((key) =>
    secret(key)?.trim(),
  );
  const options = { region, endpoint, requestHandler: { connectionTimeout: 5000, socketTimeout: SILENCE_MS } };
  if (accessKeyId === undefined && secretAccessKey === undefined) return options;
  if (!accessKeyId || !secretAccessKey) {
    throw new Error(`the Secret of \`credentials\` needs a value for both ${AwsKey.ID} and ${AwsKey.SECRET}`);
  }
  return { ...options, credentials: { accessKeyId, secretAccessKey, sessionToken: token || undefined } };
}

/** What the SDK threw, in words for `apply` and `status`. */
export function describeAwsError(error: unknown): string {
  const { name, message, code } = error as NodeJS.ErrnoException;
  if (name === 'CredentialsProviderError') {
    return `the pod has no AWS identity (${message}). Give the source \`credentials\`, or a \`serviceAccount\` that has a role`;
  }
  // The SDK goes on with advice on inspecting the error.
  const reason = message.split('\n')[0].trim() || code || name;
  return httpStatusOf(error) === undefined || name === 'Error' ? reason : `${name}: ${reason}`;
}

export function httpStatusOf(error: unknown): number | undefined {
  return (error as { $metadata?: { httpStatusCode?: number } }).$metadata?.httpStatusCode;
}
