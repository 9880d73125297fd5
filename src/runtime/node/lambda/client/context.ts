import type { RuntimeConfig } from '../../../../contract/runtime-config';
import { CallContext } from '../../../server/context';
import type { Sends } from '../../../server/sends';
import type { CallDetails } from '../frames';

/** Nothing aborts a call: its process is killed. */
const NEVER_ABORTED = { signal: new AbortController().signal };

const FUNCTION = {
  functionName: process.env.AWS_LAMBDA_FUNCTION_NAME,
  functionVersion: process.env.AWS_LAMBDA_FUNCTION_VERSION,
  memoryLimitInMB: process.env.AWS_LAMBDA_FUNCTION_MEMORY_SIZE,
  logGroupName: process.env.AWS_LAMBDA_LOG_GROUP_NAME,
  logStreamName: process.env.AWS_LAMBDA_LOG_STREAM_NAME,
};

export interface LambdaContext {
  callbackWaitsForEmptyEventLoop: boolean;
  [member: string]: unknown;
}

/** Lambda's context, and those members of our own by which a handler reaches the rest of the app. */
export function lambdaContext(config: RuntimeConfig, details: CallDetails, sends: Sends): LambdaContext {
  const { requestId, deadline, functionArn, traceparent } = details;
  const getRemainingTimeInMillis = (): number => Math.max(0, deadline - Date.now());
  // Libraries take a `log` or `signal` of the context for their own.
  const { log, signal, ...own } = new CallContext(config, {
    callId: requestId,
    event: { data: undefined, extensions: { traceparent } },
    abort: NEVER_ABORTED,
    sends,
    dueAt: performance.now() + getRemainingTimeInMillis(),
  });
  const lambdas = { awsRequestId: requestId, invokedFunctionArn: functionArn, callbackWaitsForEmptyEventLoop: true };
  return Object.assign(own, FUNCTION, lambdas, { getRemainingTimeInMillis });
}
