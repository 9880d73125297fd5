// Makes a health check or a scrape of another server.
import { get } from 'node:http';
import { connect } from 'node:net';
import { CHECKER_AGENTS } from '../../contract/waker';

export interface Place {
  readonly host: string;
  readonly port: number;
  readonly path: string;
}

const TIMEOUT_MS = 1500;
const MAX_BODY_LENGTH = 256 * 1024;

/** Nothing if no whole answer comes in time. */
export function look(place: Place, timeoutMs = TIMEOUT_MS): Promise<{ status: number; body: string } | undefined> {
  return new Promise((resolve) => {
    const request = get({ ...place, agent: false, headers: { 'user-agent': `${CHECKER_AGENTS[0]}cdk8s-fn` } });
    const timer = setTimeout(() => request.destroy(), timeoutMs);
    const end = (answer?: { status: number; body: string }): void => {
      clearTimeout(timer);
      resolve(answer);
    };
    request.on('error', () => end());
    request.on('response', (response) => {
      let body = '';
      response.setEncoding('utf8').on('data', (piece: string) => (body += body.length < MAX_BODY_LENGTH ? piece : ''));
      response.on('error', () => end()).on('end', () => end({ status: response.statusCode!, body }));
    });
  });
}

/** By the kubelet's rules: a status from 200 to 399 or, with no path, a connection. */
export async function passesCheck(
  { host, port, path }: Omit<Place, 'path'> & { path?: string },
  timeoutMs = TIMEOUT_MS,
): Promise<boolean> {
  if (path !== undefined) return ((await look({ host, port, path }, timeoutMs))?.status ?? 500) < 400;
  return new Promise((resolve) => {
    const end = (isOpen: boolean): void => resolve(socket.destroy() && isOpen);
    const socket = connect({ host, port, timeout: timeoutMs }, () => end(true));
    socket.on('error', () => end(false)).on('timeout', () => end(false));
  });
}
