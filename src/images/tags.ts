import { OciManifest } from './oci';
import { Repository } from './registry/repository';
import { RunnerError } from '../kube/errors';

type Parts = NonNullable<OciManifest['manifests']>;

const PLATFORM_TAG = /-\w+\.[0-9a-f]{8}$/;

export function isPlatformTag(tag: string): boolean {
  return PLATFORM_TAG.test(tag);
}

/** An image is `broken` if its tag names a manifest that the registry has lost, so that it cannot be pulled. */
export async function stateOfImage(repository: Repository, tag: string): Promise<'whole' | 'broken' | 'missing'> {
  const parts = await partsOf(repository, tag);
  if (parts === undefined) return 'missing';
  const present = await Promise.all(parts.map(({ digest }) => repository.hasManifest(digest)));
  return present.every(Boolean) ? 'whole' : 'broken';
}

/**
 * Gives each platform of an image a tag. Without one, a registry's clean-up of untagged manifests takes it from under its index.
 * The tag names the content, so it never has to be overwritten.
 */
export async function tagPlatforms(repository: Repository, tag: string): Promise<void> {
  for (const { digest, mediaType, platform } of (await partsOf(repository, tag)) ?? []) {
    const own = `${tag}-${/^\w+$/.exec(platform?.architecture ?? '')?.[0] ?? 'other'}.${digest.slice(-8)}`;
    const manifest = await repository.getManifest(digest);
    if (manifest === undefined) {
      throw new RunnerError('registry', `A clean-up of ${repository.name} took a part of ${tag}. Publish it again.`);
    }
    // Another run may have written it, and a registry with immutable tags then refuses ours.
    await repository.putManifest(own, mediaType!, manifest.content).catch(async (error: unknown) => {
      if (!(await repository.hasTag(own))) throw error;
    });
  }
}

/** The entries of an index. A copy of one platform, as a mirror may hold, has none. */
async function partsOf(repository: Repository, tag: string): Promise<Parts | undefined> {
  const found = await repository.getManifest(tag);
  try {
    return found && [...((JSON.parse(found.content.toString()) as OciManifest).manifests ?? [])];
  } catch {
    throw new RunnerError('registry', `${tag} of ${repository.name} is not a container image. Delete that tag.`);
  }
}
