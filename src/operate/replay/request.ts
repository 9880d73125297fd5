import { validateHeaderName, validateHeaderValue } from 'node:http';
import { unescape } from 'node:querystring';
import { bytesOf } from './parse';
import type { Recording, ReplayOptions, ReplayPlan } from './types';
import { CREDENTIAL_HEADERS, REPLAY_HOST_HEADER } from '../../contract/auth';
import { Serving } from '../../contract/pod-layout';
import { REDACTED } from '../../contract/recording';
import { RunnerError } from '../../kube/errors';
import { asBytes, asUtf8 } from '../invoke/message';

/** Any other cookie is no credential for a guard. */
const TOKEN_IN_COOKIE = /="?eyJ/;

export interface Rebuilt extends Pick<ReplayPlan, 'missingHeaders' | 'missingQuery' | 'truncated' | 'redacted'> {
  /** Whether it goes to the port of HTTP triggers. */
  readonly isPublic: boolean;
  readonly request: {
    readonly method: string;
    readonly path: string;
    readonly headers: Readonly<Record<string, string>>;
    readonly body: Uint8Array;
  };
}

/** They are about one connection, and not about the message. */
export const CONNECTION_HEADERS = [
  'connection',
  'content-length',
  'expect',
  'keep-alive',
  'te',
  'transfer-encoding',
  'upgrade',
];

/** Under Knative Serving, each of them would make a request public. */
const PUBLIC_HOST_HEADERS = ['host', 'x-forwarded-host', Serving.MAPPED_HOST_HEADER];

type Changes = Pick<ReplayOptions, 'headers' | 'query' | 'path' | 'body' | 'allowTruncated' | 'allowRedacted'>;

/** The request of a recording, with what the user gives in place of what was left out. */
export function rebuild({ id, port, passedAuth, request }: Recording, changes: Changes): Rebuilt {
  const truncated = changes.body === undefined && request.body?.truncated === true;
  if (truncated && !changes.allowTruncated) {
    throw new RunnerError(
      'refused',
      `The body of recording ${id} was truncated: it has ${bytesOf(request.body).length} of ${request.body!.size} bytes. ` +
        'Give the whole with --body, or pass --allow-truncated to send what there is. ' +
        "The function's `recording.maxBodySize` sets how much is kept.",
    );
  }
  const given = new Map(
    Object.entries(changes.headers ?? {}).map(([name, value]) => [
      name.toLowerCase(),
      asBytes([value].flat().join(', ')),
    ]),
  );
  const missingHeaders = (request.redactedHeaders ?? []).filter((name) => !given.has(name));
  const headers = [
    ...new Map([...Object.entries(port === 'public' ? withPublicHost(request.headers) : request.headers), ...given]),
  ].filter(([name]) => !missingHeaders.includes(name) && !CONNECTION_HEADERS.includes(name));
  const query = changes.query ?? {};
  const missingQuery = (request.redactedQuery ?? []).filter((name) => !Object.hasOwn(query, name));
  if (changes.path !== undefined && !/^\/(?:(?![?#])[!-~])*$/.test(changes.path)) {
    throw new RunnerError(
      'input',
      'The value of --path must start with "/", and be percent-encoded. A query goes in --query.',
    );
  }
  const path = withQuery(
    request.url.replace(/^[^?]*/, (recorded) => changes.path ?? recorded),
    query,
    missingQuery,
  );
  const redacted = redactedParts(request, changes);
  if (redacted.length > 0 && !changes.allowRedacted) throw redactedRefusal(id, request, redacted);

  if (!/^[A-Z-]+$/.test(request.method) || !/^\/[!-\xff]*$/.test(path)) {
    throw new RunnerError('input', `Recording ${id} has no valid method and path. It may have been edited.`);
  }
  // The credential was redacted. With none in its place, only the internal port would take the request.
  const hasCredential =
    CREDENTIAL_HEADERS.some((name) => given.has(name)) || TOKEN_IN_COOKIE.test(given.get('cookie') ?? '');
  const skipsAuth = passedAuth === true && !hasCredential;
  if (skipsAuth) headers.push([REPLAY_HOST_HEADER, headers.find(([name]) => name === 'host')?.[1] ?? '']);
  headers.forEach(checkHeader);
  const sent = headers.filter(([name]) => !skipsAuth || !PUBLIC_HOST_HEADERS.includes(name));
  const body =
    changes.body === undefined
      ? bytesOf(request.body)
      : asUtf8(Buffer.from(changes.body), new Map(headers).get('content-type'));
  return {
    request: { method: request.method, path, headers: Object.fromEntries(sent), body },
    isPublic: port === 'public' && !skipsAuth,
    missingHeaders,
    missingQuery,
    truncated,
    redacted,
  };
}

function redactedParts({ url, body }: Recording['request'], changes: Changes): ReplayPlan['redacted'] {
  return [
    ...(changes.path === undefined && url.split('?', 1)[0].includes(REDACTED) ? (['path'] as const) : []),
    ...(changes.body === undefined && body?.redactedFields ? (['body'] as const) : []),
  ];
}

/** A handler would take the stand-in for the real value, and might store it as someone's password. */
function redactedRefusal(id: string, { body }: Recording['request'], parts: ReplayPlan['redacted']): RunnerError {
  const fields = parts.includes('body') ? body!.redactedFields!.map((name) => JSON.stringify(name)) : [];
  return new RunnerError(
    'refused',
    `Recording ${id} has ${REDACTED} in its ${parts.join(' and ')}${fields.length > 0 ? `, for ${fields.join(', ')}` : ''}. ` +
      `Give the real one with ${parts.map((part) => `--${part}`).join(' and ')}, or pass --allow-redacted to send it as it is.`,
  );
}

/** Knative Serving may leave the function's own address in `host`, and the one that routes go by in another header. */
function withPublicHost(headers: Readonly<Record<string, string>>): Readonly<Record<string, string>> {
  const { host = '', [Serving.MAPPED_HOST_HEADER]: original } = headers;
  return original && /\.svc(\.|:|$)/.test(host) ? { ...headers, host: original } : headers;
}

/** The other parameters keep their order and their very bytes, which a signature may cover. */
function withQuery(url: string, given: Readonly<Record<string, string>>, missing: readonly string[]): string {
  const [, path, query] = /^([^?]*)(?:\?(.*))?$/s.exec(url)!;
  const unused = new Set(Object.keys(given));
  const encode = (name: string): string => new URLSearchParams([[name, given[name]]]).toString();
  const parameters = (query?.split('&') ?? []).flatMap((parameter) => {
    const name = unescape(parameter.split('=')[0].replaceAll('+', ' '));
    if (Object.hasOwn(given, name)) return unused.delete(name) ? encode(name) : [];
    return missing.includes(name) && parameter.endsWith(`=${REDACTED}`) ? [] : parameter;
  });
  parameters.push(...[...unused].map(encode));
  return parameters.length > 0 ? `${path}?${parameters.join('&')}` : path;
}

/** The value is not shown, as it may be a credential. */
function checkHeader([name, value]: readonly [string, string]): void {
  try {
    validateHeaderName(name);
    validateHeaderValue(name, value);
  } catch {
    throw new RunnerError(
      'input',
      `The header "${name}" cannot be sent. A name is one word, and a value one line of text.`,
    );
  }
}
