import { linePatch } from './line-patch';
import { at, isMapping } from '../../../kube/objects/object';
import { HIDDEN } from '../../../kube/objects/redactor';
import { hideCredentials, isNamedCredential, mayBeNamedCredential } from '../../../rules/credentials';

/**
 * What a member of a mapping or a list is called: its key, the `name` beside a `value`, or the flag before an argument.
 * @param parentName What the mapping or the list itself is called.
 */
export function nameOf(parent: unknown, key: string | number, parentName: string = ''): string {
  if (typeof key === 'number') {
    const flag: unknown = (parent as unknown[])[key - 1];
    const isFlag = (word: unknown): boolean => typeof word === 'string' && /^--?[\w-]+$/.test(word);
    return isFlag(flag) && !isFlag((parent as unknown[])[key]) ? String(flag) : parentName;
  }
  const label = key === 'value' ? at(parent, 'name') : undefined;
  return typeof label === 'string' ? label : key;
}

/** A part of any object, with each credential hidden. */
export function withoutCredentials(value: unknown, name: string = ''): unknown {
  const child = (item: unknown, key: string | number): unknown => withoutCredentials(item, nameOf(value, key, name));
  if (Array.isArray(value)) return value.map(child);
  if (isMapping(value)) return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, child(item, key)]));
  if (typeof value !== 'string' && typeof value !== 'number') return value;
  // Kubernetes has many fields such as `key` and `secretName`, so only a variable gets the benefit of the doubt.
  const isNamed = /[a-z]/.test(name) ? isNamedCredential : mayBeNamedCredential;
  if (isNamed(name, String(value))) return HIDDEN;
  return typeof value === 'string' ? hideCredentials(value, HIDDEN) : value;
}

const CODE_FILE = /\.([cm]?[jt]sx?|py)$/;

/** How two versions of a shipped file differ, with each credential hidden. */
export function filePatch(path: string, before: string, after: string): string | undefined {
  return linePatch(before, after, (text) => hideCredentials(text, HIDDEN, CODE_FILE.test(path) ? 'code' : 'text'));
}
