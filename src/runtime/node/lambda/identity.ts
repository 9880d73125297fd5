import { DEFAULT_MEMORY_LIMIT_BYTES, type RuntimeConfig } from '../../../contract/runtime-config';

// Events and contexts name an account and a region, and code parses those out of ARNs.

export const ACCOUNT = '000000000000';
export const REGION = process.env.AWS_REGION || process.env.AWS_DEFAULT_REGION || 'us-east-1';

export function arnOf(service: string, resource: string, region: string = REGION, account: string = ACCOUNT): string {
  return `arn:aws:${service}:${region}:${account}:${resource}`;
}

/** What Lambda tells each process. There is no `AWS_REGION`, as a made-up one would misdirect the SDKs. */
export function lambdaVariables(config: RuntimeConfig, folder: string, stream: string): NodeJS.ProcessEnv {
  const { name, entry, handler, memoryLimitBytes = DEFAULT_MEMORY_LIMIT_BYTES } = config;
  return {
    AWS_LAMBDA_FUNCTION_NAME: name,
    AWS_LAMBDA_FUNCTION_VERSION: '$LATEST',
    AWS_LAMBDA_FUNCTION_MEMORY_SIZE: String(Math.floor(memoryLimitBytes / 2 ** 20)),
    AWS_LAMBDA_LOG_GROUP_NAME: `/aws/lambda/${name}`,
    AWS_LAMBDA_LOG_STREAM_NAME: stream,
    AWS_LAMBDA_INITIALIZATION_TYPE: 'on-demand',
    // With it, a client would ask for several calls at once.
    AWS_LAMBDA_MAX_CONCURRENCY: undefined,
    LAMBDA_TASK_ROOT: folder,
    _HANDLER: config.lambda!.client ? `${entry.replace(/\.\w+$/, '')}.${handler}` : 'bootstrap',
  };
}
