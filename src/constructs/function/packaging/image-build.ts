import { createHash } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { CodePackage } from './code-package';
import { FileContent } from '../../../contract/file-content';
import { Dependencies, IMAGE_FORMAT, ImageBuild, Platform, TAG_DIGEST_LENGTH } from '../../../contract/image-build';
import { cannotHold, fitsInLayer } from '../../../rules/layer-paths';
import { compareText } from '../../../rules/text';
import { InputError } from '../../core/checks/checker';

export interface ImageSettings {
  readonly repository: string;
  /** The function's name. */
  readonly name: string;
  readonly base: string;
  readonly platforms?: readonly Platform[];
}

const TAG_HASH_LENGTH = 24;

/** The tag is a hash of all that goes into the image, and of nothing that differs between machines. */
export function describeImage(code: CodePackage, settings: ImageSettings): ImageBuild {
  const { repository, name, base, platforms } = settings;
  const { dependencies, files: packageFiles = [] } = code.dependencies?.() ?? {};
  const files = [...code.files, ...(code.largeFiles ?? []), ...packageFiles].sort(([a], [b]) => compareText(a, b));
  const unfit = files.find(([path]) => !fitsInLayer(path));
  if (unfit !== undefined) throw new InputError(cannotHold(unfit[0]));
  const { isExecutable } = code;
  const digest = sha256(JSON.stringify([IMAGE_FORMAT, base, dependencies && identityOf(dependencies)]));
  const hash = sha256(
    JSON.stringify([digest, platforms, isExecutable, files.map(([path, file]) => [path, sha256Of(file)])]),
  );
  return {
    image: `${repository}:${name}-${digest.slice(0, TAG_DIGEST_LENGTH)}-${hash.slice(0, TAG_HASH_LENGTH)}`,
    base,
    platforms,
    files,
    isExecutable,
    dependencies: dependencies && { ...dependencies, digest },
  };
}

export function sha256Of(file: FileContent): string {
  return Buffer.isBuffer(file) ? sha256(file) : file.sha256;
}

function sha256(content: string | Buffer): string {
  return createHash('sha256').update(content).digest('hex');
}

/** Which packages, but not where they are downloaded from. */
function identityOf(dependencies: Dependencies): unknown {
  if (dependencies.kind === 'go') {
    const { settings, flags, sources, folder, main, work } = dependencies;
    return [settings, flags, folder, main, work, sources.map(([path, file]) => [path, sha256Of(file)])];
  }
  if (dependencies.kind === 'npm') {
    return dependencies.packages.map(({ archive, copy, ...rest }) => [
      rest,
      copy?.sha256,
      archive && [archive.name, archive.version, archive.integrity ?? archive.resolved],
    ]);
  }
  const requirements = dependencies.requirements.map(({ place, specifier, marker, hashes }) => {
    if (!specifier.endsWith('.whl')) return [specifier, marker, hashes];
    if (!existsSync(specifier)) {
      throw new InputError(`${place} names ${specifier}, which does not exist. Correct the path.`);
    }
    return [sha256(readFileSync(specifier)), marker, hashes];
  });
  return [dependencies.pythonVersion, requirements];
}
