import { checkText } from './text';
import { isMetadataKey, LABEL_VALUE, RESERVED_PREFIX } from '../../../rules/labels';
import { Checker, show } from '../checks/checker';
import { checkNoCredential } from '../checks/credentials';

export type StringMap = Record<string, string>;

const MAX_ANNOTATION_BYTES = 256 * 1024;

export function checkKey(check: Checker, prop: string, key: string): void {
  if (typeof key !== 'string' || !isMetadataKey(key)) {
    check.fail(
      `\`${prop}\` has the key ${show(key)}, but a key is at most 63 letters, digits and inner "-", "_" or ".", ` +
        'after an optional prefix such as "example.com/".',
    );
  }
}

export function checkLabelValue(check: Checker, prop: string, value: string): void {
  const expected = 'a string of at most 63 letters, digits and inner "-", "_" or "."';
  check.whenKnown(value, (known) => check.matches(prop, known, LABEL_VALUE, expected));
}

/** Checks labels that select other objects. */
export function checkSelector(check: Checker, prop: string, labels: StringMap = {}): void {
  for (const [key, value] of Object.entries(labels)) {
    checkKey(check, prop, key);
    checkLabelValue(check, `${prop}.${key}`, value);
  }
}

/** Checks labels to be put on our objects. */
export function checkLabels(check: Checker, prop: string, labels: StringMap = {}): void {
  checkSelector(check, prop, labels);
  checkNotReserved(check, prop, labels);
}

export function checkAnnotations(check: Checker, prop: string, annotations: StringMap = {}): void {
  checkNotReserved(check, prop, annotations);
  for (const [key, value] of Object.entries(annotations)) {
    checkKey(check, prop, key);
    check.whenKnown(value, (known) => {
      if (!checkText(check, `${prop}.${key}`, known)) return;
      checkNoCredential(check, `${prop}.${key}`, known, 'Have the tool that reads it take that value from a Secret.');
    });
  }
  const bytes = Buffer.byteLength(Object.entries(annotations).flat().join(''));
  if (bytes > MAX_ANNOTATION_BYTES) {
    check.fail(
      `\`${prop}\` holds ${bytes} bytes, and Kubernetes allows ${MAX_ANNOTATION_BYTES}. Move the long values to a ConfigMap.`,
    );
  }
}

function checkNotReserved(check: Checker, prop: string, map: StringMap): void {
  for (const key of Object.keys(map).filter((name) => name.startsWith(RESERVED_PREFIX))) {
    check.fail(`\`${prop}\` has the key ${show(key)}, but the prefix "${RESERVED_PREFIX}" is reserved. Use another.`);
  }
}

/** Keeps empty lists out of the manifests. */
export function unlessEmpty<T>(values: readonly T[] | undefined): T[] | undefined {
  return values?.length ? [...values] : undefined;
}
