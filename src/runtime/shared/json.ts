import { types } from 'node:util';

interface Found {
  readonly value: unknown;
  readonly path: string;
}

/** As JSON.stringify, but a Map becomes an object and a Set an array. Throws for whatever else would be lost. */
export function toJson(value: unknown): string | undefined {
  const text = stringify(value);
  // All that JSON loses comes out as one of these, so most values need no second look.
  if (text === undefined || !(text.includes('{}') || text.includes('null'))) return text;
  if (!find(value, (part) => isCollection(part) || isLost(part))) return text;
  const lost = find(value, isLost);
  if (lost) {
    const fix = types.isPromise(lost.value) ? 'Await' : 'Convert';
    throw new TypeError(`${describe(lost)} cannot be sent as JSON. ${fix} it first.`);
  }
  return stringify(value, (_key, part) => fromCollection(part));
}

/** Other values stay as they are. A Map whose keys are not all names becomes a list of pairs. */
export function fromCollection(value: unknown): unknown {
  if (!isCollection(value)) return value;
  const hasNames = types.isMap(value) && [...value.keys()].every((key) => typeof key !== 'object');
  return hasNames ? Object.fromEntries(value as Map<string, unknown>) : [...value];
}

function stringify(value: unknown, replacer?: (key: string, part: unknown) => unknown): string | undefined {
  try {
    return JSON.stringify(value, replacer);
  } catch (error) {
    // V8 names the keys of a circle, but not that of a BigInt.
    const found = /BigInt/.test(String(error)) && find(value, (part) => typeof part === 'bigint');
    throw found
      ? new TypeError(`${describe(found)} cannot be sent as JSON. Convert it to a string or a number.`)
      : error;
  }
}

function isCollection(value: unknown): value is Map<unknown, unknown> | Set<unknown> {
  return value instanceof Map || value instanceof Set;
}

/** A number that is not finite, or a built-in object that keeps its content where JSON.stringify does not look. */
function isLost(value: unknown): boolean {
  if (typeof value === 'number') return !Number.isFinite(value);
  if (typeof value !== 'object' || value === null || isCollection(value) || ArrayBuffer.isView(value)) return false;
  const isOpaque = Symbol.toStringTag in value || value instanceof Error || value instanceof RegExp;
  return isOpaque && Object.keys(value).length === 0;
}

/** The first part of a value that passes a test, among the parts that would be written. */
function find(given: unknown, test: (part: unknown) => boolean): Found | undefined {
  const convertible = given as { toJSON?: () => unknown } | undefined;
  const value = typeof convertible?.toJSON === 'function' ? convertible.toJSON() : given;
  if (test(value)) return { value, path: '' };
  if (typeof value !== 'object' || value === null || ArrayBuffer.isView(value)) return undefined;
  const parts = fromCollection(value) as Record<string, unknown>;
  const isList = Array.isArray(parts);
  for (const key of isList ? parts.keys() : Object.keys(parts)) {
    const found = find(parts[key], test);
    if (found) return { ...found, path: (isList ? `[${key}]` : `.${key}`) + found.path };
  }
  return undefined;
}

function describe({ value, path }: Found): string {
  const name = typeof value === 'number' ? String(value) : (Object(value).constructor?.name ?? 'object');
  return path === '' ? `The ${name}` : `The ${name} at ${path.replace(/^\./, '')}`;
}
