import type { IncomingMessage } from 'node:http';
import type { Lobby } from './rules/lobby';
import { RuntimePath } from '../../contract/pod-layout';
import type { WokenFunction } from '../../contract/waker';
import { isCheck } from '../proxy/checks';
import type { Passage } from '../proxy/passage';
import { isHealthCheck, noRoute, Router, takesMethod } from '../server/router';
import { Refusal } from '../shared/refusal';

const REPORTS: readonly string[] = Object.values(RuntimePath);

/** One of the waker's ports. It stands for one port of one function, so a request cannot choose another. */
export class Entrance {
  private readonly router?: Router;
  private readonly podPort: number;

  constructor(
    private readonly fn: WokenFunction,
    side: 'internal' | 'public',
    private readonly lobby: Lobby,
  ) {
    this.podPort = fn[side]!.pod;
    if (side === 'public') this.router = new Router(fn.public!.routes.map((route) => ({ ...route, trigger: '' })));
  }

  public async serve(passage: Passage): Promise<void> {
    if (isCheck(passage.request) || !this.isCall(passage.request)) return passage.answer(200, '');
    const hasLimit = this.fn.maxConcurrency !== undefined;
    const outcome = await this.lobby.pass({
      bytes: passage.heldBytes,
      isAbandoned: () => passage.isAbandoned,
      sendTo: ({ address }, onFull) => passage.forward(address, this.podPort, hasLimit ? onFull : undefined),
    });
    const { name, startMs } = this.fn;
    if (outcome === 'no room') passage.postpone(`Too many requests are waiting for the function "${name}".`);
    if (outcome === 'too late') passage.postpone(`No pod of "${name}" took the request within ${startMs / 1000} s.`);
  }

  /** Throws the refusal that a pod would give to a request that matches no route. */
  private isCall({ method = '', url = '', headers }: IncomingMessage): boolean {
    const [path] = url.split('?', 1);
    if (!path.startsWith('/')) throw new Refusal(400, 'The request target must be a path that starts with "/".');
    if (this.router === undefined) return !REPORTS.includes(path);
    const { host = '' } = headers;
    const matches = this.router.match(host, path);
    // A browser's call follows its preflight, so that may as well start the pod.
    const isPreflight = method === 'OPTIONS' && headers['access-control-request-method'] !== undefined;
    if (matches.some(({ route }) => isPreflight || takesMethod(route, method))) return true;
    if (isHealthCheck(method, path, host, headers['x-forwarded-for'] as string | undefined)) return false;
    throw noRoute(matches, method);
  }
}
