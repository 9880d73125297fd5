import { readFileSync } from 'node:fs';
import { parse } from 'dotenv';
import { fileProblem } from '../../kube/errors';
import { textOf } from '../input';
import { UsageError } from '../usage-error';

export const DEFAULT_ENV_FILE = '.env';

/** A line that can be read in more than one way. */
export interface Doubt {
  /** Not set for a line that has none. */
  readonly key?: string;
  /** It never quotes the line, which may hold a secret. */
  readonly message: string;
}

export interface EnvFile {
  /** A key that is in doubt is not among them. */
  readonly values: Readonly<Record<string, string>>;
  readonly doubts: readonly Doubt[];
}

interface Entry {
  readonly line: number;
  readonly text: string;
  readonly key?: string;
  readonly quote?: string;
  /** Without the quotes. A value that has none includes its comment. */
  readonly written: string;
}

/** One line, or all the lines of a value in quotes. The last group is a value that has no proper quotes. */
const ENTRY =
  /^[^\S\n]*(?:export[^\S\n]+)?([\w.-]+)(?:[^\S\n]*=|:[^\S\n])(?:[^\S\n]*(['"`])((?:\\\2|(?!\2)[^])*)\2[^\S\n]*(?:#.*)?$|(.*))|^.*/gm;
/** A key or a certificate on one line, where `\n` can only be a line break. */
const ESCAPED_PEM = /^-----BEGIN (?:[^\\]|\\[nr])*$/;

/** The default file need not exist. One that the user named must. */
export function readEnvFile(named: string | undefined): EnvFile {
  const path = named ?? DEFAULT_ENV_FILE;
  let content: Buffer;
  try {
    content = readFileSync(path);
  } catch (error) {
    // Python's virtual environments are often folders named .env.
    const isAbsent = named === undefined && ['ENOENT', 'EISDIR'].includes((error as NodeJS.ErrnoException).code ?? '');
    if (isAbsent) return { values: {}, doubts: [] };
    throw new UsageError(`Cannot read ${path}: ${fileProblem(error)}. Name a file of KEY=value lines.`);
  }
  return readEntries(entriesOf(textOf(content, path)), path);
}

function entriesOf(text: string): Entry[] {
  let next = 1;
  return [...text.replace(/\r\n?/g, '\n').matchAll(ENTRY)].map(([entry, key, quote, quoted, unquoted]) => {
    const line = next;
    next += entry.split('\n').length;
    return { line, text: entry, key, quote, written: quoted ?? unquoted ?? '' };
  });
}

/** dotenv reads each value. It settles every doubt in silence, so the doubts are found here. */
function readEntries(entries: readonly Entry[], path: string): EnvFile {
  const keys = new Set(entries.map(({ key }) => key));
  const first = new Map<string, { line: number; value: string }>();
  const doubts: Doubt[] = [];
  const doubt = (line: number, key: string | undefined, problem: string): void =>
    void doubts.push({ key, message: `${path}:${line}: ${problem}` });

  for (const entry of entries) {
    const { line, key, text } = entry;
    if (key === undefined) {
      if (!/^\s*(#|$)/.test(text)) {
        doubt(line, key, 'this is not a KEY=value line. Start a comment with #, and quote a value of several lines.');
      }
      continue;
    }
    const [value = ''] = Object.values(parse(text));
    const problem = problemOfQuoting(entry) ?? problemOfReference(entry, value, keys);
    const earlier = first.get(key);
    if (problem) doubt(line, key, `the value of ${key} ${problem}`);
    else if (!earlier) first.set(key, { line, value });
    else if (earlier.value !== value) doubt(line, key, `${key} has another value on line ${earlier.line}. Remove one.`);
  }
  for (const { key } of doubts) if (key !== undefined) first.delete(key);
  return { values: Object.fromEntries([...first].map(([key, { value }]) => [key, value])), doubts };
}

function problemOfQuoting({ quote, written }: Entry): string | undefined {
  const text = written.trim();
  if ((quote === '"' || (!quote && text.startsWith('"'))) && /\\[nr"$\\]/.test(text) && !ESCAPED_PEM.test(text)) {
    return (
      'has a backslash in double quotes, which may be an escape or part of the value. ' +
      'Use single quotes, in which every character stands for itself, line breaks included.'
    );
  }
  if (quote) return undefined;
  const [kept] = written.split('#', 1);
  const isComment = /\s$/.test(kept) && /^#+(\s|$)/.test(written.slice(kept.length));
  if (kept !== written && !isComment) {
    return 'has a #, which may start a comment. Put the value in quotes, or a space on both sides of the #.';
  }
  const value = kept.trim();
  if (/^[“”‘’„]/.test(value)) return 'is in curly quotes, which would become part of it. Use straight ones.';
  const isUnclosed = /^['"`]/.test(value) && (value.length === 1 || !value.endsWith(value[0]));
  return isUnclosed ? 'starts with a quote, but does not end with it. Put one pair around all of it.' : undefined;
}

/** Shells, Compose and many frameworks would fill these in. */
function problemOfReference({ quote }: Entry, value: string, keys: ReadonlySet<unknown>): string | undefined {
  const references = quote === "'" ? [] : [...value.matchAll(/\$(\{?)([A-Za-z_]\w*)/g)];
  return references.some(([, brace, name]) => brace || keys.has(name))
    ? 'refers to a variable, which is not filled in. Write the value out, or use single quotes to keep the $.'
    : undefined;
}
