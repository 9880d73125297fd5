import { createRequire } from 'node:module';
import { resolve } from 'node:path';
import type { BuildFailure, BuildOptions, BuildResult, Message } from 'esbuild';
import { InputError } from '../../core/checks/checker';

type Esbuild = typeof import('esbuild');

/** That of package.json. Its output is part of the manifests, so no other will do. */
const ESBUILD_VERSION = '0.28.2';

export type Build = BuildResult<{ write: false; metafile: true }>;

/** Loads esbuild on first use, as most imports of the constructs never need it. Gives the errors of a build that fails. */
export function build(options: BuildOptions): Build | Message[] {
  try {
    return load().buildSync({ ...options, write: false, metafile: true, logLevel: 'silent' });
  } catch (error) {
    const { errors } = error as Partial<BuildFailure>;
    if (errors === undefined) throw error;
    return errors;
  }
}

export function describeMessage({ text, location }: Message): string {
  return location === null ? text : `${location.file}:${location.line}:${location.column + 1}: ${text}`;
}

/** A wheel cannot hold esbuild, which is a native program. So an app in Python installs it in its own folder. */
function load(): Esbuild {
  const own = loadWith(require);
  if (own) return own;
  const installed = loadWith(createRequire(resolve('package.json')));
  if (installed?.version === ESBUILD_VERSION) return installed;
  const found = installed ? `but ${installed.version} is installed` : 'which is not installed';
  throw new InputError(
    `This code needs esbuild ${ESBUILD_VERSION}, ${found}. Run: npm install --save-dev --save-exact esbuild@${ESBUILD_VERSION}`,
  );
}

function loadWith(loader: NodeJS.Require): Esbuild | undefined {
  try {
    return loader('esbuild');
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'MODULE_NOT_FOUND') throw error;
    return undefined;
  }
}
