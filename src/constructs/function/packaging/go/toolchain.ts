import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { devNull } from 'node:os';
import { GO_SETTINGS, GoFlags } from '../../../../contract/go-build';
import { goEnv, GoPlatform, NO_GO, selectionFlags } from '../../../../rules/go';
import { InputError } from '../../../core/checks/checker';

/** What `go list` says of a package. File names are relative to `Dir`. */
export interface GoPackage {
  readonly ImportPath: string;
  readonly Name?: string;
  readonly Dir?: string;
  readonly Standard?: boolean;
  readonly Module?: { readonly Path: string; readonly Dir?: string };
  readonly Imports?: readonly string[];
  readonly GoFiles?: readonly string[];
  readonly CgoFiles?: readonly string[];
  readonly SFiles?: readonly string[];
  readonly HFiles?: readonly string[];
  readonly SysoFiles?: readonly string[];
  readonly EmbedFiles?: readonly string[];
  readonly IgnoredGoFiles?: readonly string[];
  readonly IgnoredOtherFiles?: readonly string[];
  readonly Error?: { readonly Pos?: string; readonly Err: string };
}

const FIELDS =
  'ImportPath,Name,Dir,Standard,Module,Imports,GoFiles,CgoFiles,SFiles,HFiles,SysoFiles,EmbedFiles,IgnoredGoFiles,IgnoredOtherFiles,Error';
const OLDEST_MINOR = 22;
/** A private module is otherwise fetched from its own host, and the sums of a workspace from Go's database. */
const OFFLINE = { GOPROXY: 'off', GONOPROXY: 'none', GONOSUMDB: '*' };

/** This machine's Go, as it behaves in one folder. It never reaches the network. */
export class Toolchain {
  public readonly settings: Readonly<Record<string, string>>;
  public readonly flags: GoFlags;
  /** Such as `1.26`. */
  public readonly languageVersion: string;
  /** The paths of the go.mod and the go.work that apply, if any do. */
  public readonly goMod?: string;
  public readonly goWork?: string;
  public readonly moduleCache: string;

  constructor(public readonly folder: string) {
    const names = [...GO_SETTINGS, 'GOFLAGS', 'GOMOD', 'GOWORK', 'GOMODCACHE'];
    const env = JSON.parse(this.run(['env', '-json', ...names], { GOFLAGS: process.env.GOFLAGS }));
    const minor = Number(/\bgo1\.(\d+)/.exec(env.GOVERSION)?.[1]);
    if (!(minor >= OLDEST_MINOR)) {
      throw new InputError(`This machine has ${env.GOVERSION || 'an old Go'}. Install Go 1.${OLDEST_MINOR} or later.`);
    }
    this.settings = Object.fromEntries(GO_SETTINGS.map((name) => [name, env[name]]));
    this.flags = flagsIn(env.GOFLAGS);
    this.languageVersion = `1.${minor}`;
    this.goMod = ['', devNull].includes(env.GOMOD) || env.GOMOD === 'NUL' ? undefined : env.GOMOD;
    this.goWork = this.goMod === undefined || ['', 'off'].includes(env.GOWORK) ? undefined : env.GOWORK;
    this.moduleCache = env.GOMODCACHE;
  }

  /** A package and all that it imports, itself last. One whose module is not downloaded has an error and no files. */
  public list(args: readonly string[], platform: GoPlatform, withCgo: boolean = false): GoPackage[] {
    const variables = {
      ...goEnv(platform, this.folder),
      GOWORK: this.goWork ?? 'off',
      CGO_ENABLED: withCgo ? '1' : '0',
    };
    const output = this.run(
      ['list', '-e', '-deps', `-json=${FIELDS}`, ...selectionFlags(this.flags), ...args],
      variables,
    );
    return JSON.parse(`[${output.replace(/^}\r?\n{/gm, '},{')}]`);
  }

  /** The folders that a go.mod or a go.work takes modules from, as it names them. */
  public foldersNamedIn(file: string, kind: 'mod' | 'work'): string[] {
    if (!/\b(replace|use)\b/.test(readFileSync(file, 'utf8'))) return [];
    const { Use, Replace } = JSON.parse(this.run([kind, 'edit', '-json', file])) as {
      Use?: { DiskPath: string }[];
      Replace?: { New: { Path: string; Version?: string } }[];
    };
    const replaced = (Replace ?? []).flatMap(({ New }) => (New.Version ? [] : New.Path));
    return [...(Use ?? []).map(({ DiskPath }) => DiskPath), ...replaced];
  }

  private run(args: readonly string[], variables?: NodeJS.ProcessEnv): string {
    const env = { ...goEnv(undefined, this.folder), ...variables, ...OFFLINE };
    const options = { cwd: this.folder, env, encoding: 'utf8', maxBuffer: Infinity, windowsHide: true } as const;
    const { error, status, stdout, stderr } = spawnSync('go', args, options);
    if (error !== undefined) throw new InputError(NO_GO);
    if (status === 0) return stdout;
    const advice = /GOPROXY=off|toolchain not available/.test(stderr)
      ? '\nSynth downloads nothing. Run `go mod download` there first.'
      : '';
    throw new InputError(`Go failed in ${this.folder}:\n${stderr.trim()}${advice}`);
  }
}

/** `-mod=mod` would have Go edit the user's go.mod. */
function flagsIn(text: string): GoFlags {
  const words = [...text.matchAll(/'([^']*)'|"([^"]*)"|(\S+)/g)].map((match) => match[1] ?? match[2] ?? match[3]);
  const given = new Map(words.map((word) => /^--?(\w+)=(.*)/.exec(word)?.slice(1) ?? []) as [string, string][]);
  const mod = given.get('mod');
  return { tags: given.get('tags'), ldflags: given.get('ldflags'), mod: mod === 'mod' ? 'readonly' : mod };
}
