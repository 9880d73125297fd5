import { existsSync, readdirSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, join, posix } from 'node:path';
import { unzipSync } from 'fflate';
import ignore from 'ignore';
import { CREDENTIAL_FILES, holdsPrivateKey } from '../../rules/credential-files';
import { GitIgnores } from '../../rules/git-ignore';
import { readBytes, Tree, unreadable } from '../input/tree';

/** Made by tools, or for them. No function needs these. */
const CLUTTER = ignore().add(['.*', 'node_modules', '__pycache__', '__MACOSX', '*.pyc']);
const CREDENTIALS = ignore().add(CREDENTIAL_FILES);
/** An environment file, a Secret, or another stack or spec beside the code. */
const DEPLOYMENT_SETTINGS =
  /^(environment|functions):\s*$|^(specVersion:|kind: *Secret\b|apiVersion: *(fission|kubeless|openfaas)\.)/m;
/** Whatever is larger is data, which is better mounted than committed with the code. */
const MAX_BYTES = 32 * 1024 * 1024;

/** A function's files on their way into the project, less those that must not go there. */
export class SourceFiles {
  public readonly contents = new Map<string, Buffer>();
  /** The paths that the user must hear of, by why they were left behind. */
  public readonly withheld = new Map<string, string[]>();
  private readonly folders = new Set<string>();
  private readonly git = new GitIgnores();
  private bytes = 0;

  public add(path: string, content: Buffer): this {
    if (this.admits(path, content.length)) this.keep(path, content);
    return this;
  }

  /** Adds a file, or what a folder holds, under a path. Links are followed as far as the tree reaches. */
  public addFrom(tree: Tree, source: string, path = '', ancestors: readonly string[] = []): this {
    if (path !== '' && !CREDENTIALS.ignores(path) && CLUTTER.ignores(path)) return this;
    const kind = tree.kindAt(source);
    if (kind === undefined || ancestors.includes(realpathSync(source))) {
      this.withhold(path, 'is no plain file inside the imported folder');
    } else if (kind === 'file' && tree.imported.has(realpathSync(source))) {
      return this;
    } else if (path !== '' && this.isLocal(realpathSync(source), kind === 'folder', ancestors[0])) {
      this.withhold(path, 'is ignored by git, and may hold secrets');
    } else if (kind === 'file') {
      if (CREDENTIALS.ignores(basename(realpathSync(source)))) this.withhold(path, 'may hold credentials');
      else if (this.admits(path, statSync(source).size)) this.keep(path, readBytes(source));
    } else if (!['pyvenv.cfg', 'cdk8s.yaml'].some((sign) => existsSync(join(source, sign))) || path === '') {
      for (const name of listFolder(source)) {
        this.addFrom(tree, join(source, name), posix.join(path, name), [...ancestors, realpathSync(source)]);
      }
    }
    return this;
  }

  /** Gives nothing for an archive that is damaged. */
  public addZip(archive: Buffer): this | undefined {
    try {
      const entries = unzipSync(archive, {
        filter: ({ name, originalSize }) => !/[/\\]$/.test(name) && this.admits(fromZip(name), originalSize),
      });
      for (const [name, content] of Object.entries(entries)) this.keep(fromZip(name), Buffer.from(content));
      return this;
    } catch {
      return undefined;
    }
  }

  /** In the new project git would not ignore it. A function's folder that is ignored as a whole is build output. */
  private isLocal(real: string, isFolder: boolean, root: string = dirname(real)): boolean {
    return this.git.whyIgnored(real, isFolder) !== undefined && !this.git.ignoresAllIn(root);
  }

  private admits(path: string, size: number): boolean {
    if (/^(\/|\.\.?(\/|$)|[a-z]:|$)|\p{Cc}|\\/iu.test(path) || posix.normalize(path) !== path) {
      return this.withhold(path, 'is no path inside the function');
    }
    if (CREDENTIALS.ignores(path) && !path.includes('node_modules/')) {
      return this.withhold(path, 'may hold credentials');
    }
    if (CLUTTER.ignores(path)) return false;
    if (this.bytes + size > MAX_BYTES) return this.withhold(path, 'is far too large to ship');
    this.bytes += size;
    return true;
  }

  private keep(path: string, content: Buffer): void {
    const folders = [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index));
    if (holdsPrivateKey(content) || (/\.ya?ml$/.test(path) && DEPLOYMENT_SETTINGS.test(content.toString('latin1')))) {
      this.withhold(path, 'may hold credentials');
    } else if (this.folders.has(path) || folders.some((folder) => this.contents.has(folder))) {
      // An archive can have a file and a folder of one name.
      this.withhold(path, 'is no path inside the function');
    } else {
      folders.forEach((folder) => this.folders.add(folder));
      this.contents.set(path.normalize('NFC'), content);
    }
  }

  private withhold(path: string, reason: string): false {
    this.withheld.set(reason, [...(this.withheld.get(reason) ?? []), path]);
    return false;
  }
}

export function isZip(content: Buffer): boolean {
  return content.toString('latin1', 0, 4) === 'PK\x03\x04';
}

export function listFolder(folder: string): string[] {
  try {
    return readdirSync(folder).sort();
  } catch (error) {
    throw unreadable(folder, error);
  }
}

function fromZip(name: string): string {
  return posix.normalize(name.replaceAll('\\', '/'));
}
