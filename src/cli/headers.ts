import { UsageError } from './usage-error';

/** The values of each `-H`, by lower-case name. */
export function parseHeaders(lines: readonly string[] = []): Record<string, string[]> {
  const headers = new Map<string, string[]>();
  for (const line of lines) {
    const [, given, value] = /^([^:]+):(.*)$/s.exec(line) ?? [];
    // The line is not repeated, as it may hold a credential.
    if (given === undefined) throw new UsageError('Give each header with a colon, as in -H "Name: value".');
    const name = given.toLowerCase();
    headers.set(name, [...(headers.get(name) ?? []), value.trim()]);
  }
  return Object.fromEntries(headers);
}
