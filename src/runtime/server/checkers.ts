import { CHECKER_AGENTS } from '../../contract/waker';

type Headers = Readonly<Record<string, string | string[] | undefined>>;

/** Whether a request is a health check or a scrape. What a proxy passes on from a client has `X-Forwarded-For`. */
export function isFromChecker({ 'user-agent': agent, 'x-forwarded-for': forwardedFor }: Headers): boolean {
  return forwardedFor === undefined && typeof agent === 'string' && CHECKER_AGENTS.some((it) => agent.startsWith(it));
}
