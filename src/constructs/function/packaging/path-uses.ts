import { posix } from 'node:path';
import { Token, tokensOf } from './script-tokens';

/** A file or folder that a script names, or a pattern for several. */
export interface PathUse {
  /**
   * What `path` is relative to. A bare string is most often for the working directory, but may be for either.
   * A folder that comes from another module is `unknown`.
   */
  readonly from: 'script' | 'cwd' | 'either' | 'unknown';
  /** The part before any wildcard or computed name. */
  readonly path: string;
  /** What follows `path`, as a glob. */
  readonly pattern?: string;
  /** Whether it only gives a variable its value. */
  readonly isStored: boolean;
}

export interface ScriptUses {
  readonly paths: readonly PathUse[];
  /** What it imports or requires by a string literal. */
  readonly imports: readonly string[];
}

// A value is a path in which these stand for what is not known until the script runs.
const [SCRIPT_FOLDER, CWD, UNKNOWN] = ['\uE000', '\uE001', '\uE002'];
const BASES = [
  [SCRIPT_FOLDER, 'script'],
  [CWD, 'cwd'],
  [`${UNKNOWN}/`, 'unknown'],
] as const;
const MAX_PATH_LENGTH = 1024;
const MAX_DEPTH = 20;
const NAME = /^[\w$.]+$/;
const PATH_CALL =
  /^(?:(?:[\w$]{0,20}(?:path|url|posix)[\w$.]{0,20})?\.)?(join|resolve|normalize|dirname|URL|fileURLToPath)$/i;
/** A bare string is a path only after a word such as these. */
const TAKES_PATH = /(?<!re)dir|folder|\wpath|migrat|seed|entities|glob|static|\bread|readFile|ReadStream/i;
const WILDCARD = /[*{\uE002]|[!@?+]\(/;
/** Knex has default folders, which the code need not name. */
const DEFAULT_FOLDERS = [
  { call: /\.migrate\.(latest|up)\(/, unless: 'migrationSource', path: 'migrations' },
  { call: /\.seed\.run\(/, unless: 'seedSource', path: 'seeds' },
];

/**
 * Works out the paths that a script builds from literals, its own location and the working directory.
 * @param name The script's file name.
 */
export function findUses(source: string, name: string): ScriptUses {
  const tokens = tokensOf(source);
  const reader = new PathReader(tokens, name);
  const imports: string[] = [];
  const paths = DEFAULT_FOLDERS.filter(({ call, unless }) => call.test(source) && !source.includes(unless)).map(
    ({ path }): PathUse => ({ from: 'cwd', path, isStored: false }),
  );
  while (reader.position < tokens.length) {
    const start = reader.position;
    const value = reader.sum();
    if (value === UNKNOWN || value.length > MAX_PATH_LENGTH) continue;
    const lead = tokens.slice(Math.max(0, start - 4), start).map(({ text, isString }) => (isString ? '""' : text));
    const before = lead.join(' ');
    if (tokens[start].isString && /(^| )(from|import|(import|require) \()$/.test(before)) {
      if (!value.includes(UNKNOWN)) imports.push(value);
      continue;
    }
    const [, variable] = /(?:^| )(?:const|let|var) ([\w$]+) =$/.exec(before) ?? [];
    if (variable !== undefined) reader.values.set(variable, value);
    const isPath = PATH_CALL.test(tokens[start].text) || TAKES_PATH.test(lead.slice(-3).join(' '));
    const use = useOf(value, isPath);
    if (use !== undefined) paths.push({ ...use, isStored: variable !== undefined && lead[0] !== 'export' });
  }
  return { paths, imports };
}

function useOf(value: string, isPath: boolean): Omit<PathUse, 'isStored'> | undefined {
  const from = BASES.find(([start]) => value.startsWith(start))?.[1] ?? 'either';
  const text = from === 'either' ? value : `.${value.slice(1)}`;
  // Neither "*/*" nor the route "*.js" is a glob for files.
  const isGlob = text.includes('*') && (text.includes('/') ? /\.[{\w]/ : /\*\.\w+\.[{\w]/).test(text);
  if ((from === 'either' || from === 'unknown') && (!(isPath || isGlob) || /^([/!\uE002]|$)|[\s:]/.test(text))) {
    return undefined;
  }
  if (/[\0\uE000\uE001]/.test(text)) return undefined;
  const parts = posix.normalize(text).split('/');
  const wild = parts.findIndex((part) => WILDCARD.test(part));
  if (wild < 0) return { from, path: posix.join(...parts) };
  // A name that is computed to its end may be that of anything in the folder.
  const pattern = text.endsWith(UNKNOWN) ? undefined : parts.slice(wild).join('/').replaceAll(UNKNOWN, '*');
  return { from, path: posix.join('.', ...parts.slice(0, wild)), pattern };
}

class PathReader {
  public position = 0;
  public readonly values: Map<string, string>;

  constructor(
    private readonly tokens: readonly Token[],
    name: string,
  ) {
    this.values = new Map([
      ...['__dirname', 'import.meta.dirname'].map((key) => [key, SCRIPT_FOLDER] as const),
      ...['__filename', 'import.meta.filename', 'import.meta.url'].map(
        (key) => [key, `${SCRIPT_FOLDER}/${name}`] as const,
      ),
    ]);
  }

  /** Reads at least one token. */
  public sum(depth = 0): string {
    const isOperand = this.tokens[this.position]?.isString || NAME.test(this.tokens[this.position]?.text ?? '');
    let value = this.term(depth);
    while (isOperand && this.take('+')) value += this.term(depth);
    return value;
  }

  private term(depth: number): string {
    const { text, isString } = this.tokens[this.position++] ?? { text: '' };
    if (isString) return text;
    if (text === 'new' && this.tokens[this.position]?.text === 'URL') return this.term(depth);
    if (text === 'process.cwd' && this.take('(') && this.take(')')) return CWD;
    const call = PATH_CALL.exec(text)?.[1];
    if (call === undefined || depth > MAX_DEPTH || !this.take('(')) return this.variable(text);
    const args = [this.sum(depth + 1)];
    while (this.take(',') && !this.isAt(')')) args.push(this.sum(depth + 1));
    if (!this.take(')')) args.push(UNKNOWN);
    // After a call or a list, `.join` may be that of an array.
    if (text.startsWith('.') && !/^[\uE000\uE001]/.test(args[0])) return UNKNOWN;
    if (call === 'dirname') return args[0].endsWith(UNKNOWN) ? UNKNOWN : `${args[0]}/..`;
    if (call === 'URL') return args[1]?.startsWith(SCRIPT_FOLDER) ? `${args[1]}/../${args[0]}` : UNKNOWN;
    // The `resolve` of a promise is given no path.
    return text === 'resolve' && args.length === 1 && !args[0].includes('/') ? UNKNOWN : args.join('/');
  }

  /** A name is no use of its value where it is assigned or is a key. */
  private variable(name: string): string {
    return this.isAt('=') || (this.isAt(':') && this.tokens[this.position - 2]?.text !== '?')
      ? UNKNOWN
      : (this.values.get(name) ?? UNKNOWN);
  }

  private isAt(text: string): boolean {
    const token = this.tokens[this.position];
    return token?.text === text && !token.isString;
  }

  private take(text: string): boolean {
    const isThere = this.isAt(text);
    if (isThere) this.position++;
    return isThere;
  }
}
