import type { Action, FileChange } from '../../types';

export type Color = 'green' | 'yellow' | 'magenta' | 'red' | 'cyan' | 'dim' | 'bold';

export interface Line {
  readonly text: string;
  readonly color?: Color;
}

export const MAX_LINE_LENGTH = 400;
const INDENT = '    ';
export const STYLES: Readonly<Record<Action, readonly [mark: string, color: Color]>> = {
  create: ['+', 'green'],
  update: ['~', 'yellow'],
  replace: ['!', 'magenta'],
  delete: ['-', 'red'],
  unchanged: ['=', 'dim'],
};
const PATCH_COLORS: Readonly<Record<string, Color>> = { '+': 'green', '-': 'red', '@': 'cyan' };

export function fileLines({ path, action, patch }: FileChange, remark: string = ''): Line[] {
  const [mark, color] = STYLES[action];
  return [
    { text: `${mark} ${path}${patch ? '' : ' (lines not shown)'}${remark}`, color },
    ...indent(patch ? patchLines(patch) : []),
  ];
}

export function patchLines(patch: string): Line[] {
  return patch
    .split('\n')
    .filter((line) => !line.startsWith('\\'))
    .map((text) => ({ text: text.replace(/\r$/, ''), color: PATCH_COLORS[text[0]] }));
}

export function indent(lines: readonly Line[]): Line[] {
  return lines.map((line) => ({ ...line, text: INDENT + line.text }));
}

export function shorten(line: Line): Line {
  const excess = line.text.length - MAX_LINE_LENGTH;
  return excess > 0 ? { ...line, text: `${line.text.slice(0, MAX_LINE_LENGTH)}... (${excess} more characters)` } : line;
}
