import { sep } from 'node:path';
import { CODE_DIR, RUNTIME_DIR } from '../../contract/pod-layout';
import type { LogLine } from '../reports';

/** A frame in a runtime or in Node itself. Python's has the line of code below it. */
const FOREIGN_FRAME = new RegExp(
  String.raw`^\s+at .*(${RUNTIME_DIR}/|\bnode:).*\n?|^  File "(${RUNTIME_DIR}/|<frozen |.*/concurrent/futures/).*\n(    .*\n)*`,
  'gm',
);

/** Reads a line that a function wrote. `root` stands for the root of its container, and is taken out of paths. */
export function readLogLine(name: string, text: string, root: string): LogLine {
  const tidy = (value: string): string =>
    value
      .replaceAll(`file://${root}`, '')
      .replaceAll(root + sep, '/')
      .replace(FOREIGN_FRAME, '')
      .replaceAll(`${CODE_DIR}/`, '');
  try {
    const parsed = JSON.parse(text, (_key, value: unknown) => (typeof value === 'string' ? tidy(value) : value));
    const { time, level, message, ...fields } = parsed;
    if (typeof level === 'string' && typeof message === 'string') return { function: name, level, message, fields };
  } catch {
    // A handler may write to its output directly.
  }
  return { function: name, level: 'info', message: tidy(text), fields: {} };
}
