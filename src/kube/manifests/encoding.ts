import { decodeText } from '../../rules/text';
import { RunnerError } from '../errors';

/** The text of a YAML or JSON file. YAML lets each document start with a byte order mark, as joined files do. */
export function decode(content: Uint8Array | string, name: string): string {
  const text =
    typeof content === 'string'
      ? content
      : decodeText(Buffer.from(content), name, (message) => new RunnerError('input', message));
  return text.replace(/^\uFEFF+/gm, '');
}
