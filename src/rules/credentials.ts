import { PATTERNS } from './credential-patterns';

// What a credential is, by its name and by its form. `fn_credentials.py` is the twin of what the runtimes use.

/** How strongly a name says that its value is a credential. `request` says so only of a header or a parameter. */
export type Suspicion = 'sure' | 'likely' | 'request' | undefined;

/** Gives what stands in the place of a credential. `name` is not set for one that its form gave away. */
type Replace = (credential: string, name?: string) => string;

/** In `code`, only a value in quotes is written out. */
export type TextKind = 'code' | 'text';

/** The end of a name says what it holds. */
export const MAX_NAME_LENGTH = 200;

export function suspicionOf(name: string): Suspicion {
  const words = name
    .slice(-MAX_NAME_LENGTH)
    .replace(/([a-z])([A-Z])/g, '$1-$2')
    .toLowerCase()
    .replace(/[^a-z]+/g, '-')
    .replace(/^-|-$/g, '')
    .replace(PATTERNS.qualifiers, '');
  if (PATTERNS.harmlessName.test(words)) return undefined;
  if (PATTERNS.sureName.test(words)) return 'sure';
  if (PATTERNS.likelyName.test(words) && !PATTERNS.aboutName.test(words)) return 'likely';
  // A header's case means nothing.
  return PATTERNS.requestName.test(words) || PATTERNS.requestName.test(name.toLowerCase()) ? 'request' : undefined;
}

export function looksRandom(value: string): boolean {
  return PATTERNS.randomValue.test(value);
}

function isHarmless(value: string): boolean {
  return PATTERNS.plainValue.test(value) || PATTERNS.referenceValue.test(value);
}

/** Whether the name makes all of this value a credential, beyond fair doubt. */
export function isNamedCredential(name: string, value: string): boolean {
  const suspicion = suspicionOf(name);
  return (suspicion === 'sure' || (suspicion === 'likely' && looksRandom(value))) && !isHarmless(value);
}

/** Whether the name makes all of this value a credential. It errs towards yes, for where a mistake does little harm. */
export function mayBeNamedCredential(name: string, value: string): boolean {
  const suspicion = suspicionOf(name);
  // Whoever has the address of a hook can call it.
  const isHook =
    /^https?:\/\//.test(value) && /hook/i.test(name + value) && looksRandom(value.replace(/\/\/[^/]*/, ''));
  return isHook || ((suspicion === 'sure' || suspicion === 'likely') && !isHarmless(value));
}

/** Replaces each credential in a text, whether its form gives it away or the name before it. */
function replaceCredentials(text: string, replace: Replace, kind: TextKind = 'text'): string {
  if (!PATTERNS.worthSearching.test(text)) return text;
  let result = text;
  for (const form of PATTERNS.forms) {
    result = result.replace(form, (match, lead: string) => lead + replace(match.slice(lead.length)));
  }
  for (const [lead, value] of [...PATTERNS.quotedAssignments, ...(kind === 'code' ? [] : PATTERNS.bareAssignments)]) {
    result = replaceAssigned(result, lead, value, replace);
  }
  return result;
}

function replaceAssigned(text: string, lead: RegExp, value: RegExp, replace: Replace): string {
  let result = '';
  let copied = 0;
  let read = 0;
  for (const { 0: match, 1: name, index } of text.matchAll(lead)) {
    if (index < read || suspicionOf(name) === undefined) continue;
    const start = (value.lastIndex = index + match.length);
    const found = value.exec(text)?.[0] ?? '';
    read = start + found.length;
    if (!isNamedCredential(name, found)) continue;
    result += text.slice(copied, start) + replace(found, name);
    copied = read;
  }
  return result + text.slice(copied);
}

/** Puts `mask` in the place of each credential. Every line keeps its number. */
export function hideCredentials(text: string, mask: string, kind?: TextKind): string {
  return replaceCredentials(text, (credential) => credential.replace(/[^\r\n]+/g, mask), kind);
}

/** The credentials in a text. `name` is not set for one that its form gave away. */
export function credentialsIn(text: string, kind?: TextKind): { value: string; name?: string }[] {
  const found: { value: string; name?: string }[] = [];
  const note: Replace = (value, name) => {
    found.push({ value, name });
    return '*';
  };
  replaceCredentials(text, note, kind);
  return found;
}
