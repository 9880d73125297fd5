import { type RouteConfig, SCHEDULE_SOURCE, TRIGGER_HEADER } from '../../contract/runtime-config';
import { Redaction } from '../../rules/redaction';
import type { HttpRequest } from '../shared/handler';

const MAX_LENGTH = 512;

/** What the line of a failed call says of its request. `route` is that of a public request. */
export function describeCall(
  { method, path, headers }: Pick<HttpRequest, 'method' | 'path' | 'headers'>,
  route: RouteConfig | undefined,
): Record<string, string | undefined> {
  const trigger = route ? route.trigger : senderOf(headers)?.slice(0, MAX_LENGTH);
  const shown = new Redaction({ routes: route && [route] }).ofPath(path.split(/[#;]/, 1)[0]);
  return { method, path: shown.slice(0, MAX_LENGTH), trigger };
}

function senderOf(headers: HttpRequest['headers']): string | undefined {
  const source = headers['ce-source'];
  return headers[TRIGGER_HEADER] ?? (source?.startsWith(`${SCHEDULE_SOURCE}/`) ? source.split('/').pop() : undefined);
}
