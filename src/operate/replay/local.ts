import { once } from 'node:events';
import { IncomingMessage, request as httpRequest } from 'node:http';
import { buffer } from 'node:stream/consumers';
import type { Rebuilt } from './request';
import type { ReplayPlan } from './types';
import type { HttpHeaders, PodResponse } from '../../kube/client/pod-request';
import { RunnerError, interrupted, messageOf } from '../../kube/errors';

interface Patience {
  readonly timeoutMs: number;
  readonly signal?: AbortSignal;
}

/** The origin of a local `dev`. */
export function devOrigin(given: string): string {
  const url = URL.canParse(given) ? new URL(given) : undefined;
  if (url?.protocol === 'http:' && url.href === `${url.origin}/`) return url.origin;
  throw new RunnerError(
    'input',
    `"${given}" is not the address of a local dev. Give the one that it prints, with no path, such as http://localhost:8080.`,
  );
}

/** `dev` serves HTTP triggers at their own hosts and paths, and each function's internal port under its name. */
export function sendToDev(
  { url, function: name }: ReplayPlan,
  request: Rebuilt['request'],
  { isPublic, ...patience }: Patience & { readonly isPublic: boolean },
): Promise<PodResponse> {
  const { host, ...headers } = request.headers;
  const path = `/function/${encodeURIComponent(name)}${request.path}`;
  return requestDev(url!, isPublic ? request : { ...request, path, headers }, patience);
}

export async function requestDev(
  url: string,
  { method, path, headers, body }: Rebuilt['request'],
  { timeoutMs, signal }: Patience,
): Promise<PodResponse> {
  const deadline = AbortSignal.timeout(Math.ceil(timeoutMs));
  try {
    const outgoing = httpRequest(url, {
      method,
      path,
      headers: { ...headers, ...(body.length > 0 && { 'content-length': body.length }) },
      agent: false,
      signal: AbortSignal.any([deadline, ...(signal ? [signal] : [])]),
    });
    const [response] = (await once(outgoing.on('error', () => {}).end(body), 'response')) as [IncomingMessage];
    return { status: response.statusCode!, headers: response.headers as HttpHeaders, body: await buffer(response) };
  } catch (error) {
    if (signal?.aborted) throw interrupted();
    const cause = messageOf(error) || (error as NodeJS.ErrnoException).code;
    throw new RunnerError(
      'not-ready',
      deadline.aborted
        ? `${url} did not finish its answer in ${timeoutMs / 1000} s.`
        : `${url} gave no complete answer: ${cause}. Check that "cdk8s-fn dev" is running there.`,
    );
  }
}
