const MAX_HINTS = 100;
const given = new Set<string>();

/** Warns once of a likely mistake that does not fail the call. The console ties the line to the running call. */
export function hint(message: string): void {
  if (given.has(message) || given.size >= MAX_HINTS) return;
  given.add(message);
  console.warn('%s', message);
}
