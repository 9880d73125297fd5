import ignore, { Ignore } from 'ignore';
import { CREDENTIAL_FILES, holdsPrivateKey } from '../../../rules/credential-files';

const CLUTTER = [
  '.*',
  '!.well-known/',
  'node_modules',
  '__pycache__',
  '*.pyc',
  '*.k8s.yaml',
  '*.tsbuildinfo',
  '*~',
  'Thumbs.db',
  'package-lock.json',
  'yarn.lock',
  'pnpm-lock.yaml',
  'poetry.lock',
  'uv.lock',
  'npm-shrinkwrap.json',
  'bun.lock',
  'bun.lockb',
  'Pipfile.lock',
  'pdm.lock',
  'pylock*.toml',
  '*.test.*',
  '*.spec.[jt]s',
  '__tests__',
  '__snapshots__',
  'test_*.py',
  '*_test.py',
];

/** Hidden folders that belong to tools. No function reads them. */
const TOOL_FOLDER = /^\.(git(hub|lab)?|hg|svn|idea|vscode|devcontainer|venv|tox|turbo|yarn|func|(\w+_)?cache)$/;

export function isHiddenDataFolder(name: string): boolean {
  return name.startsWith('.') && !TOOL_FOLDER.test(name);
}

/** Decides which files are shipped. Paths are relative to the asset, with `/` between folders and after a folder's name. */
export class FileRules {
  private readonly all: Ignore;
  private readonly credentials: Ignore;
  private readonly own: Ignore;
  private readonly asksForAny: boolean;

  constructor(private readonly exclude: readonly string[]) {
    this.all = ignore().add([...CREDENTIAL_FILES, ...CLUTTER, ...exclude]);
    this.credentials = ignore().add(CREDENTIAL_FILES);
    this.own = ignore().add([...exclude]);
    this.asksForAny = exclude.some((pattern) => /^!/m.test(pattern));
  }

  /** These rules with more patterns, which the user's own overrule. */
  public withDefaults(patterns: readonly string[]): FileRules {
    return new FileRules([...patterns, ...this.exclude]);
  }

  public leavesOut(path: string): boolean {
    return this.all.ignores(path);
  }

  /** Whether the user's own patterns leave it out. */
  public isExcluded(path: string): boolean {
    return this.own.ignores(path);
  }

  /** Whether a pattern with a `!` names the file, or a folder that it is in. */
  public asksFor(path: string): boolean {
    if (!this.asksForAny) return false;
    const inner = path.replace(/^(\.\.\/)+/, '');
    const folders = [...inner.matchAll(/\//g)].map(({ index }) => inner.slice(0, index + 1));
    return !this.isExcluded(inner) && [inner, ...folders].some((name) => this.own.test(name).unignored);
  }

  /**
   * What is wrong with shipping a file, unless it was asked for by name.
   * @param target The file that the path leads to, through any links.
   */
  public objection(path: string, content: Buffer, target: string = path): string | undefined {
    const inner = path.replace(/^(\.\.\/)+/, '');
    if (this.own.test(inner).unignored) return undefined;
    if (holdsPrivateKey(content)) return 'holds a private key';
    if (this.credentials.ignores(inner)) return 'is named like a file of credentials';
    const isDisguised = target !== path && this.credentials.ignores(target) && !this.own.test(target).unignored;
    return isDisguised
      ? `is a link to ${JSON.stringify(target)}, which is named like a file of credentials`
      : undefined;
  }
}

/** Whether a file would be refused if `exclude` did not ask for it. */
export function mayHoldCredentials(path: string, content: Buffer): boolean {
  return new FileRules([]).objection(path, content) !== undefined;
}
