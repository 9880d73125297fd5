import { execFile } from 'node:child_process';
import { mkdirSync, realpathSync, writeFileSync } from 'node:fs';
import { dirname, join, sep } from 'node:path';
import { goEnv, type GoPlatform, needsCgo, NO_GO, selectionFlags } from './go';
import { hideAddresses } from './package-addresses';
import { GO_SETTINGS, type GoBuild } from '../contract/go-build';

/** The user can mend it, and its message says how. */
export class GoFailure extends Error {}

interface Outcome {
  readonly isOk: boolean;
  readonly stdout: string;
  readonly stderr: string;
}

const LIST_CGO = '{{if and .CgoFiles (not .Standard)}}{{.ImportPath}}{{end}}';

/** Compiles one program from a copy of its sources. With `-trimpath`, Go's cache serves every copy. */
export class GoCompiler {
  private readonly root: string;

  /** @param folder An empty one, which gets the copy. */
  public constructor(
    private readonly build: GoBuild,
    sources: Iterable<readonly [string, Buffer]>,
    folder: string,
    private readonly signal?: AbortSignal,
  ) {
    this.root = realpathSync(folder);
    for (const [path, content] of sources) {
      mkdirSync(dirname(join(this.root, path)), { recursive: true });
      writeFileSync(join(this.root, path), content);
    }
  }

  /** The tag stands for the toolchain too, so no other may build under it. */
  public async checkToolchain(): Promise<void> {
    const { isOk, stdout, stderr } = await this.go(['env', '-json', ...GO_SETTINGS]);
    if (!isOk) throw new GoFailure(`Go does not start:\n${this.shown(stderr)}`);
    const now = JSON.parse(stdout) as Record<string, string>;
    const changed = GO_SETTINGS.find((name) => now[name] !== this.build.settings[name]);
    if (changed === undefined) return;
    throw new GoFailure(
      `Go's ${changed} is "${now[changed]}", and was "${this.build.settings[changed]}" at the synth. Run that again with this Go.`,
    );
  }

  /** Downloads the modules that Go's cache lacks, by the user's own settings. */
  public async compile(platform: GoPlatform, output: string): Promise<void> {
    const { flags, main } = this.build;
    const linking = `-ldflags=${flags.ldflags ?? ''} -s -w -buildid=`;
    const args = ['build', ...selectionFlags(flags), '-trimpath', linking, '-o', output, main];
    const { isOk, stderr } = await this.go(args, platform);
    if (isOk) return;
    const failure = `It does not compile for ${platform.os}/${platform.architecture}:\n${this.shown(stderr)}`;
    throw new GoFailure([failure, ...(await this.blameCgo(stderr, platform))].join('\n'));
  }

  /** Without cgo, Go only says that a package has no files, or that its names are undefined. */
  private async blameCgo(output: string, platform: GoPlatform): Promise<string[]> {
    if (!/build constraints exclude|undefined: /.test(output)) return [];
    const args = ['list', '-e', '-deps', ...selectionFlags(this.build.flags), '-f', LIST_CGO, this.build.main];
    const { stdout } = await this.go(args, platform, { CGO_ENABLED: '1' });
    const isNamed = (path: string): boolean =>
      output.includes(path) || output.includes(`undefined: ${path.split('/').at(-1)}.`);
    const packages = stdout.split('\n').filter((path) => path !== '' && isNamed(path));
    return packages.length > 0 ? [needsCgo(packages)] : [];
  }

  /** A proxy's address may hold a token. */
  private shown(stderr: string): string {
    const lines = stderr.trimEnd().split('\n');
    return lines
      .filter((line) => !line.startsWith('go: downloading '))
      .map((line) => (/\b(reading|Get|verifying) /.test(line) ? hideAddresses(line) : line))
      .join('\n')
      .replaceAll(this.root + sep, '');
  }

  private go(args: readonly string[], platform?: GoPlatform, variables?: NodeJS.ProcessEnv): Promise<Outcome> {
    const { folder, work } = this.build;
    const cwd = join(this.root, folder);
    const env = { ...goEnv(platform, cwd), GOWORK: work ? join(this.root, work) : 'off', ...variables };
    return new Promise((resolve, reject) => {
      const options = { cwd, env, signal: this.signal, maxBuffer: Infinity, windowsHide: true };
      execFile('go', args, options, (error, stdout, stderr) => {
        if (this.signal?.aborted) reject(this.signal.reason);
        else if (error?.code === 'ENOENT') reject(new GoFailure(NO_GO));
        else resolve({ isOk: !error, stdout, stderr: stderr || (error?.message ?? '') });
      });
    });
  }
}
