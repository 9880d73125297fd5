import { Checker } from '../../core/checks/checker';
import { AssetOptions } from '../packaging/asset-options';
import { CodePackage, PackagingTarget } from '../packaging/code-package';
import { Convention } from '../packaging/convention';
import { CodeContext, Program } from '../pod/program';

/**
 * All that differs between languages at synth. `local/pods/languages.ts` has how each runs on this machine, as that
 * is read from manifests alone.
 */
export interface Language {
  /** Reports what is wrong with the runtime's options and the function's props. Says whether to package the code. */
  check(check: Checker, context: CodeContext): boolean;
  /** Throws an `InputError` for bad code. */
  packageInline(text: string, target: PackagingTarget): CodePackage;
  /** Throws an `InputError` for bad code. */
  packageAsset(path: string, options: AssetOptions, target: PackagingTarget): CodePackage;
  /** What the container runs, once the code is at `CODE_DIR`. */
  start(context: CodeContext, code: CodePackage, convention: Convention): Start;
}

/** A program, less the image and the volume that bring its code. */
export interface Start extends Omit<Program, 'kind' | 'container' | 'configMap'> {
  readonly command: string[];
}
