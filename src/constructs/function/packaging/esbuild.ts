import type { BuildFailure, BuildOptions, BuildResult, Message } from 'esbuild';
import { InputError } from '../../core/checks/checker';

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

function load(): typeof import('esbuild') {
  try {
    // eslint-disable-next-line @typescript-eslint/no-require-imports, import/no-extraneous-dependencies
    return require('esbuild');
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'MODULE_NOT_FOUND') throw error;
    throw new InputError(
      'This code needs esbuild, an optional dependency that is not installed. Run: npm install --include=optional',
    );
  }
}
