import { readFileSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Workspace } from './workspace';
import { GO_PROGRAM, type GoBuild } from '../../contract/go-build';
import { localGoPlatform } from '../../rules/go';
import { GoCompiler } from '../../rules/go-compiler';
import type { Reporter } from '../reports';

/** Windows finds it under the name with no extension too. */
export const LOCAL_GO_PROGRAM = process.platform === 'win32' ? `${GO_PROGRAM}.exe` : GO_PROGRAM;
/** Of each function. One that is still serving after so many edits does not start again if it crashes. */
const KEPT_VERSIONS = 10;
const SLOW_BUILD_MS = 3000;

/** Compiles Go functions for this machine, from the same sources and with the same flags as for their images. */
export class GoPrograms {
  /** By function and digest, the one used last at the end. */
  private readonly programs = new Map<string, Map<string, string>>();

  constructor(
    private readonly workspace: Workspace,
    private readonly report: Reporter,
  ) {}

  /** Gives the program's path, or throws a `GoFailure`. */
  public async of(name: string, build: GoBuild, digest: string): Promise<string> {
    const versions = this.programs.get(name) ?? new Map<string, string>();
    const program = versions.get(digest) ?? (await this.compile(name, build));
    versions.delete(digest);
    this.programs.set(name, versions.set(digest, program));
    for (const [old, path] of [...versions].slice(0, -KEPT_VERSIONS)) {
      versions.delete(old);
      rmSync(dirname(path), { recursive: true, force: true });
    }
    return program;
  }

  private async compile(name: string, build: GoBuild): Promise<string> {
    const sources = [...build.sources, ...build.localSources].map(
      ([path, file]) => [path, Buffer.isBuffer(file) ? file : readFileSync(file.path)] as const,
    );
    const copy = this.workspace.newFolder();
    const program = join(this.workspace.newFolder(), LOCAL_GO_PROGRAM);
    const message = `${name} is being compiled. Go's first build is slow.`;
    const timer = setTimeout(() => this.report({ type: 'notice', level: 'info', message }), SLOW_BUILD_MS);
    try {
      await new GoCompiler(build, sources, copy, this.workspace.closing).compile(localGoPlatform(), program);
      return program;
    } finally {
      clearTimeout(timer);
      rmSync(copy, { recursive: true, force: true });
    }
  }
}
