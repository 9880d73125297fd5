import { devOrigin, requestDev } from './replay/local';
import { DEV_ADMIN_PATH } from '../contract/dispatcher';
import { RunnerError } from '../kube/errors';
import { isMapping, parseJson } from '../kube/objects/object';
import { type Ask, answerOf } from '../release/dispatcher-client';

const TIMEOUT_MS = 60_000;

/** A local `dev` answers for all its JetStreams as one dispatcher would. */
export function askerOfDev(given: string, signal: AbortSignal | undefined): Ask {
  const url = devOrigin(given);
  return async (path, fields) => {
    const body = Buffer.from(JSON.stringify(fields));
    const request = {
      method: 'POST',
      path: DEV_ADMIN_PATH + path,
      headers: { 'content-type': 'application/json' },
      body,
    };
    const response = await requestDev(url, request, { timeoutMs: TIMEOUT_MS, signal });
    if (isMapping(parseJson(response.body.toString()))) return answerOf(response, url);
    throw new RunnerError('input', `${url} is no "cdk8s-fn dev". Give the address that it prints.`);
  };
}
