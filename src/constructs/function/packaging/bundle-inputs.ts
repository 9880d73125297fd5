import { existsSync, readFileSync, statSync } from 'node:fs';
import { relative, resolve } from 'node:path';
import { Asset, checkShippable } from './asset';
import { holdsIndexLogin, withoutResidue } from './build-residue';
import { SourceFile } from './code-package';
import { mayHoldCredentials } from './left-out';
import { checkEncodings } from './source-checks';
import { patternFor } from '../../../rules/git-ignore';
import { withUnixLineEnds } from '../../../rules/source-files';
import { InputError, show } from '../../core/checks/checker';

/** One of the user's own files that a bundle was made from. */
export interface BundleInput {
  /** What stands for it in a listing. */
  readonly source: SourceFile;
  /** Whether it is JSON of which the bundle has only the keys that the code imports by name. */
  readonly isPartial: boolean;
  readonly isPrivate: boolean;
}

/** How esbuild writes the whole value of a JSON file. */
const WHOLE_JSON = /^\s*(?:(?:var )?\S*_default\d*|module\d*\.exports) = /m;
/** The output of a code generator, such as Prisma's client, is ignored and is no secret. */
const GENERATED = /generated/i;

/** The source of a file that tsc wrote beside it, as it does under the tsconfig of `cdk8s init`. */
export function typeScriptTwin({ folder }: Asset, path: string): string | undefined {
  const [, stem, flavour] = /^(.*)\.([cm]?)js(?:\.map)?$/.exec(path) ?? [];
  return stem === undefined
    ? undefined
    : [`${stem}.${flavour}ts`, `${stem}.tsx`].find((twin) => existsSync(resolve(folder, twin)));
}

/**
 * Reads and checks what went into a bundle, which imports decide and no `exclude` does.
 * @param bundled What the bundle holds of each input.
 */
export function readInputs(
  asset: Asset,
  inputs: readonly string[],
  bundled: ReadonlyMap<string, string>,
): Map<string, BundleInput> {
  // Some of a bundle's inputs, such as a glob, are no files.
  const files = inputs.filter((path) => statSync(resolve(asset.folder, path), { throwIfNoEntry: false })?.isFile());
  return new Map(files.map((path) => [path, readInput(asset, path, bundled.get(path)!)]));
}

function readInput(asset: Asset, path: string, bundled: string): BundleInput {
  const twin = typeScriptTwin(asset, path);
  if (twin !== undefined) {
    throw new InputError(
      `${show(path)} would be bundled in place of ${show(twin)}, and may be out of date. ` +
        'Import it with no extension, or delete it and give tsc an `outDir`.',
    );
  }
  const origin = resolve(asset.folder, path);
  const content = readFileSync(origin);
  checkShippable(asset.rules, path, content);
  checkEncodings(new Map([[path, content]]), /\.([cm]?[jt]sx?|json)$/);
  const isJson = path.endsWith('.json');
  const isPartial = isJson && !WHOLE_JSON.test(bundled);
  if (holdsIndexLogin(path, bundled)) {
    throw new InputError(
      `${show(path)} has a login in an address, and the bundle would hold it. ` +
        'Import only the keys that you need, as in `import { version } from "./package.json"`, or move the login to .npmrc.',
    );
  }
  const local = asset.localFiles.whyLocal(origin);
  const isLocal = local !== undefined && !GENERATED.test(local.pattern);
  if (isLocal && !isPartial && !asset.rules.asksFor(path)) {
    throw new InputError(
      `The code imports ${show(path)}, which git ignores (see ${relative('.', local.list)}), so it may hold secrets. ` +
        `Give those in \`env\` or Mount.secret()${isJson ? ', and import the other keys by name' : ''}. ` +
        `To ship the file all the same, give Code.fromAsset() exclude: ${show([`!${patternFor(path.replace(/^(\.\.\/)+/, ''))}`])}.`,
    );
  }
  // A plan gets posted, and even the hash of a short file can give a password away. So these stand for what is shipped of them.
  const mayLeaveDataOut = isPartial || (isJson && /_default\d*"\s*:/.test(content.toString()));
  const source =
    isLocal || mayLeaveDataOut
      ? { content: Buffer.from(bundled) }
      : { content: withoutResidue(path, Buffer.from(withUnixLineEnds(content))), origin };
  return { source, isPartial, isPrivate: isLocal || (asset.rules.asksFor(path) && mayHoldCredentials(path, content)) };
}
