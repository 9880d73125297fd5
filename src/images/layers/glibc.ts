import { ImageConfig } from '../oci';

/** The minor version of glibc in each release of Debian and Ubuntu. */
const RELEASES: Readonly<Record<string, number>> = { bullseye: 31, jammy: 35, bookworm: 36, noble: 39, trixie: 41 };
const RELEASE = new RegExp(`\\b(${Object.keys(RELEASES).join('|')})\\b`);

/** The minor version of an image's glibc, if its name or its first step names the release that it is built on. */
export function glibcOf(image: string, { history }: ImageConfig): number | undefined {
  const release = RELEASE.exec(`${history?.[0]?.created_by ?? ''} ${image.replace(/.*\//, '')}`)?.[1];
  return release === undefined ? undefined : RELEASES[release];
}
