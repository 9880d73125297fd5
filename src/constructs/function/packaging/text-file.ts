import { relative } from 'node:path';
import { decodeText } from '../../../rules/text';
import { InputError } from '../../core/checks/checker';

/** The text of one of the project's files. */
export function textOfFile(path: string, content: Buffer): string {
  return decodeText(content, relative('.', path), (message) => new InputError(message));
}
