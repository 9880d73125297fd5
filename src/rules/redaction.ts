import { unescape } from 'node:querystring';
import { PATTERNS } from './credential-patterns';
import { hideCredentials, looksRandom, suspicionOf } from './credentials';
import { REDACTED } from '../contract/recording';

// `fn_redaction.py` is the twin of this file.

export interface RedactionOptions {
  /** More names whose values are left out, in lower case. */
  readonly names?: readonly string[];
  /** Their patterns say which segments of a path are credentials, as in `/reset/{token}`. */
  readonly routes?: readonly { readonly path: string }[];
  /** Set where code reads the result. A parameter that may be plain data, as in `?code=DE`, is then judged as a field. */
  readonly keepsData?: boolean;
}

/** Takes the credentials out of a request, a response or a message. */
export class Redaction {
  private readonly names: readonly string[];
  private readonly keepsData: boolean;
  /** The segments of each route that has a credential among its parameters. */
  private readonly patterns: readonly (readonly string[])[];

  constructor({ names = [], routes = [], keepsData = false }: RedactionOptions = {}) {
    this.names = names;
    this.keepsData = keepsData;
    this.patterns = routes
      .map(({ path }) => path.replace(/\/$/, '').split('/'))
      .filter((parts) => parts.some((part) => part.startsWith('{') && this.covers(part.slice(1, -1))));
  }

  /** Whether a header or a parameter of this name may be a credential. */
  public covers(name: string): boolean {
    return this.names.includes(name.toLowerCase()) || suspicionOf(name) !== undefined;
  }

  /** Whether a field is one whatever it holds. */
  public coversAll(name: string): boolean {
    return this.names.includes(name.toLowerCase()) || suspicionOf(name) === 'sure';
  }

  /** In data, a name such as `key` or `code` is too common to decide alone. */
  public coversField(name: string, value: string): boolean {
    return value !== '' && (this.coversAll(name) || (looksRandom(value) && this.covers(name)));
  }

  public ofText(text: string): string {
    if (!PATTERNS.worthSearching.test(text)) return text;
    const shown = this.ofParameters(text, PATTERNS.textParameter, new Set());
    return hideCredentials(this.keepsData ? shown : shown.replace(PATTERNS.oneTimeLink, `$1${REDACTED}`), REDACTED);
  }

  /** A path with no query. */
  public ofPath(path: string): string {
    let shown = path;
    for (const pattern of this.patterns) shown = this.ofRoute(shown, pattern);
    return this.ofText(shown.includes(';') ? this.ofParameters(shown, PATTERNS.urlParameter, new Set()) : shown);
  }

  /** A query with no `?`, or a form. `found` gets the names of the parameters that it no longer shows. */
  public ofQuery(query: string, found = new Set<string>()): string {
    return hideCredentials(this.ofParameters(`?${query}`, PATTERNS.urlParameter, found), REDACTED).slice(1);
  }

  /** A whole URL, or a path with its query. */
  public ofUrl(url: string): string {
    const [, origin, path, mark, query] = PATTERNS.urlParts.exec(url)!;
    const shown = origin + this.ofPath(path) + mark + this.ofQuery(query);
    return hideCredentials(shown, REDACTED).replace(PATTERNS.urlUser, `$1${REDACTED}`);
  }

  /** The names are in lower case. `found` gets those of the headers that were changed. */
  public ofHeaders(list: Iterable<readonly [string, string]>, found: Set<string>): Record<string, string> {
    const headers: Record<string, string> = Object.create(null);
    for (const [name, value] of list) {
      const isSecret = this.covers(name);
      const isUrl = PATTERNS.urlHeader.test(name) || value.includes('://');
      const shown = isSecret ? REDACTED : isUrl ? this.ofUrl(value) : this.ofText(value);
      if (shown !== value) found.add(name);
      headers[name] = name in headers && !isSecret ? `${headers[name]}, ${shown}` : shown;
    }
    return headers;
  }

  private hides(name: string, value: string): boolean {
    return this.keepsData ? this.coversField(name, value) : this.covers(name);
  }

  private ofParameters(text: string, pattern: RegExp, found: Set<string>): string {
    return text.replace(pattern, (parameter, separator: string, encodedName: string, encodedValue: string) => {
      const [name, value] = [encodedName, encodedValue].map((encoded) => unescape(encoded.replaceAll('+', ' ')));
      if (!this.hides(name, value) && !this.isHeldIn(value)) return parameter;
      found.add(name);
      return `${separator}${encodedName}=${REDACTED}`;
    });
  }

  /** A parameter may hold a URL, as in `?next=/in?token=x`. One level is enough, and keeps the time linear. */
  private isHeldIn(value: string): boolean {
    const path = value.split('?', 1)[0];
    return (
      hideCredentials(value, REDACTED) !== value ||
      (!this.keepsData && value.search(PATTERNS.oneTimeLink) >= 0) ||
      this.patterns.some((pattern) => this.ofRoute(path, pattern) !== path)
    );
  }

  private ofRoute(path: string, pattern: readonly string[]): string {
    const segments = path.split('/');
    if (segments.length < pattern.length) return path;
    for (const [index, part] of pattern.entries()) {
      const value = unescape(segments[index]);
      if (!part.startsWith('{')) {
        if (value !== unescape(part)) return path;
      } else if (value !== '' && this.hides(part.slice(1, -1), value)) {
        segments[index] = REDACTED;
      }
    }
    return segments.join('/');
  }
}
