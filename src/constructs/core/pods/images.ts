import { PLATFORMS } from '../../../contract/image-build';
import { IMAGE_REFERENCE } from '../../../rules/images';
import { Checker, show } from '../checks/checker';

export const NODE_24_IMAGE = 'node:24-slim';

/** The API server takes any image name; the kubelet is the first to refuse a bad one. */
export function checkImage(check: Checker, prop: string, image: string): string {
  const expected = 'an image reference such as "example.com/team/app:1.2", with a lower-case path';
  return check.whenKnown(image, (known) => check.matches(prop, known, IMAGE_REFERENCE, expected));
}

export function checkRepository(check: Checker, repository: string): void {
  // With no host it would be Docker Hub's, which nobody should push to by accident.
  const isValid = IMAGE_REFERENCE.test(repository) && /^(localhost|[^/]*[.:][^/]*)\/[^:@]+$/.test(repository);
  if (isValid) return;
  check.fail(
    `\`imageRepository\` is ${show(repository)}, but must be a registry and a lower-case path with no tag, ` +
      'such as "ghcr.io/acme/shop" or "docker.io/acme/shop".',
  );
}

/** Gives the valid ones in a fixed order, as they are part of a tag. */
export function checkPlatforms(check: Checker, platforms: readonly string[]): string[] {
  const known = Object.keys(PLATFORMS);
  for (const platform of check.nonEmpty('platforms', platforms, 'platform, or be left out')) {
    if (!known.includes(platform)) check.fail(`\`platforms\` has ${show(platform)}, but takes ${known.join(', ')}.`);
  }
  return known.filter((platform) => platforms.includes(platform));
}
