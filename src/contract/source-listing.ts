// A listing is a `CodeArchive` with the path and the hash of each file that the user wrote, in a ConfigMap that no pod mounts.
// Plans compare two of them. The files' text is in no manifest: `apply` reads it from the checkout, and keeps it in its record.

/** Lists the packages, one a line: `name@version` for npm, and a requirement or a wheel's name for pip. */
export const PACKAGES_FILE = '(packages)';

/** Stands for all the files for which there was no room. */
export const OTHER_FILES = '(other files)';

/** How much of a file's SHA-256 a listing gives, in hexadecimal digits. */
export const FILE_HASH_LENGTH = 16;

/** The text of a listing's files, by their hashes. */
export type SourceTexts = Readonly<Record<string, string>>;

/**
 * The side file of a listing, which says where the text with each hash is.
 * It holds only text that is shipped. For any other, it has the path of the file, relative to the side file.
 */
export type SourcePlaces = Readonly<Record<string, { readonly text: string } | { readonly file: string }>>;

export function sideFileOfListing(configMapName: string): string {
  return `${configMapName}.sources`;
}

/** What a listing holds for a file. */
export function placeholderFor(bytes: number, sha256: string): string {
  return `(${bytes} bytes, with the hash ${sha256.slice(0, FILE_HASH_LENGTH)})\n`;
}

export function hashInPlaceholder(text: string): string | undefined {
  return /^\(\d+ bytes, with the hash (\w+)\)\n$/.exec(text)?.[1];
}
