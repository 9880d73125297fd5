// How handlers that were written for AWS Lambda run: in a pool of processes behind the Node runtime.

export interface LambdaConfig {
  /** Which of our clients loads the handler. Not set for a program that speaks Lambda's Runtime API itself. */
  readonly client?: keyof typeof LAMBDA_CLIENT_FILES;
  /** The most processes that run at once. */
  readonly processes: number;
  /** Whether the pool stays smaller than that if its processes would not fit the memory limit. */
  readonly fitsMemory?: boolean;
  /** That of API Gateway's events. Default 2.0. */
  readonly payloadFormatVersion?: '1.0' | '2.0';
}

/** They are mounted among the runtime's own files. */
export const LAMBDA_CLIENT_FILES = { node: 'lambda-client.cjs', python: 'fn_style_lambda.py' } as const;
