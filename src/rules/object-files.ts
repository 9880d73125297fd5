import { createHash } from 'node:crypto';
import { INPUT_DIR, type ObjectVariables, type OutputRule } from '../contract/object-job';

// Whoever may upload chooses the key. A script puts the file's name on command lines, often with no quotes, so that
// name has nothing that a shell, a glob, an option or a format string would take for more than text.

const UNSAFE = /^[.+-]|[^\p{L}\p{M}\p{N}._+-]+/gu;
const EXTENSION = /(?<=.)\.[A-Za-z0-9]{1,16}$/s;
/** A file system takes 255, and a script may add to the name. */
const MAX_STEM_BYTES = 200;
/** A character has up to four bytes. */
const KEPT_CHARACTERS = 45;
/** What a store may take for a path, or refuse in a key. */
const UNFIT_FOR_KEY = /^\.*$|[\\\p{Cc}]/u;

interface FileName {
  /** The last part of the key, less its extension. */
  readonly given: string;
  readonly stem: string;
  readonly extension: string;
}

/** The name of the file that holds an object. It is the last part of the key, unless that is unsafe. */
export function fileNameOf(key: string): string {
  const { stem, extension } = splitName(key);
  return stem + extension;
}

/**
 * The key for a file that a job has written, or nothing if the rule leaves it out. A name that was made from the
 * input's safe name gets the input's own name back.
 *
 * @param path Below the output folder, with `/` between folders.
 */
export function outputKeyOf({ prefix, suffixes }: OutputRule, path: string, inputKey: string): string | undefined {
  const { given, stem } = splitName(inputKey);
  const key = prefix + (UNFIT_FOR_KEY.test(given) ? path : path.replaceAll(stem, () => given));
  return (suffixes?.some((suffix) => key.endsWith(suffix)) ?? true) ? key : undefined;
}

/** @param eventJson A CloudEvent in the JSON format. If it names no object, the key is empty. */
export function objectVariablesOf(eventJson: string): ObjectVariables {
  const { data, time } = JSON.parse(eventJson);
  // No variable can hold a NUL, and a container with one would never start.
  const text = (value: unknown): string => (typeof value === 'string' ? value.replaceAll('\0', '\uFFFD') : '');
  const key = text(data?.key);
  return {
    INPUT_FILE_PATH: `${INPUT_DIR}/${fileNameOf(key)}`,
    STORAGE_BUCKET: text(data?.bucket),
    STORAGE_OBJECT_KEY: key,
    EVENT_TIME: text(time),
  };
}

function splitName(key: string): FileName {
  const name = key.slice(key.lastIndexOf('/') + 1);
  const extension = EXTENSION.exec(name)?.[0] ?? '';
  const given = name.slice(0, name.length - extension.length);
  const cleaned = given.replace(UNSAFE, '_');
  if (cleaned === given && given !== '' && Buffer.byteLength(given) <= MAX_STEM_BYTES) {
    return { given, stem: given, extension };
  }
  // Two keys must not share a name, or the result of one would replace that of the other.
  const digest = createHash('sha256').update(given).digest('hex').slice(0, 12);
  return { given, stem: `${[...cleaned].slice(0, KEPT_CHARACTERS).join('')}_${digest}`, extension };
}
