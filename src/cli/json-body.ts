import { extname } from 'node:path';
import { textOf } from './input';
import { UsageError } from './usage-error';

/**
 * Refuses a body that is meant as JSON and is not, as a handler would get it as text.
 * @param file Not set for a body from an argument or from stdin.
 */
export function assertNotBrokenJson(body: Buffer, file: string | undefined): void {
  const isMeantAsJson =
    file === undefined ? /^\s*(\{|\[\s*[{"])/.test(body.toString('utf8', 0, 100)) : /^\.json$/i.test(extname(file));
  if (!isMeantAsJson) return;
  const name = file ?? 'the body';
  const text = textOf(body, name);
  try {
    JSON.parse(text);
  } catch (error) {
    throw new UsageError(
      `Nothing was sent, as ${name} is not valid JSON: ${causeOf(error as SyntaxError, text)}. ` +
        'Correct it, or give its type to send it as it is, as in -H "Content-Type: text/plain".',
    );
  }
}

/** Some of V8's messages quote the text around the fault, which may be a password. */
function causeOf({ message }: SyntaxError, text: string): string {
  const [, cause, position] = /^(.*?)(?: in JSON)? at position (\d+)/.exec(message) ?? [];
  if (position === undefined) return /^Unexpected token '.+?'/su.exec(message)?.[0] ?? 'it ends too soon';
  return `${cause} on line ${text.slice(0, Number(position)).split('\n').length}`;
}
