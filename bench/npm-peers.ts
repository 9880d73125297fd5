import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';

/** Packages in a folder of their own, so that the project does not depend on them. */
export class NpmPeers {
  private readonly folder: string;

  constructor(
    name: string,
    private readonly versions: Readonly<Record<string, string>>,
  ) {
    this.folder = resolve(__dirname, `../.cache/${name}-peers`);
  }

  public path(path: string = ''): string {
    return join(this.folder, 'node_modules', path);
  }

  public install(): void {
    const isInstalled = Object.entries(this.versions).every(([name, version]) => {
      const manifest = this.path(`${name}/package.json`);
      return existsSync(manifest) && JSON.parse(readFileSync(manifest, 'utf8')).version === version;
    });
    if (isInstalled) return;
    mkdirSync(this.folder, { recursive: true });
    writeFileSync(join(this.folder, 'package.json'), JSON.stringify({ private: true, dependencies: this.versions }));
    execFileSync('npm', ['install', '--ignore-scripts', '--no-audit', '--no-fund', '--loglevel=error'], {
      cwd: this.folder,
      stdio: 'inherit',
    });
  }
}
