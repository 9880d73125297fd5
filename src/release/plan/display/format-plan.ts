import { dump } from 'js-yaml';
import picocolors from 'picocolors';
import { codeLines } from './format-code';
import { linePatch } from './line-patch';
import { type Color, fileLines, indent, type Line, MAX_LINE_LENGTH, patchLines, shorten, STYLES } from './lines';
import { describe, keyOf } from '../../../kube/objects/object';
import { HIDDEN } from '../../../kube/objects/redactor';
import { printable } from '../../../rules/printable';
import type { Change, FieldChange, Plan, PlannedHook } from '../../types';

/** Options for `formatPlan`. */
export interface FormatOptions {
  /**
   * Whether to colour the text for a terminal.
   *
   * @default false
   */
  readonly color?: boolean;
  /**
   * Whether to leave out the content of new objects.
   *
   * @default false
   */
  readonly brief?: boolean;
}

/** @internal */
export const UNVALIDATED_UNTIL = 'The server cannot validate it until ';

/** @internal */
export const SUCCEEDS = 'It succeeds ';

const MAX_REPEATS = 3;
const MAX_NEEDS = 3;

/** Formats a plan as text for a terminal, with a summary on the last line. */
export function formatPlan(plan: Plan, { color = false, brief = false }: FormatOptions = {}): string {
  const colors = picocolors.createColors(color);
  const repeated = repeatedNotes(plan);
  const { code = [] } = plan;
  const shownAsCode = new Set(code.flatMap(({ configMaps }) => configMaps.map(keyOf)));
  const sources = codeLines(code.filter(({ isNew }) => !(brief && isNew)));
  const body = [
    ...(sources.length > 0 ? [{ text: 'Code:', color: 'bold' } as const, ...indent(sources), { text: '' }] : []),
    ...plan.changes
      .filter(({ action, files }) => action !== 'unchanged' || files.length > 0)
      .map((change) => ({ ...change, notes: change.notes.filter((note) => !repeated.has(note)) }))
      .map((change) => (shownAsCode.has(keyOf(change.object)) ? withoutContent(change) : change))
      .flatMap((change) => changeLines(change, brief)),
    ...[...repeated].map(([note, count]): Line => ({
      text: `# The server cannot validate ${count} of these objects yet. Each waits until ${note.slice(UNVALIDATED_UNTIL.length)}`,
      color: 'dim',
    })),
    ...(plan.hooks ?? []).flatMap((hook) => hookLines(hook, brief)),
    ...(plan.skipped ?? []).map(({ object, reason }): Line => ({
      text: `= skip ${describe(object)}: ${reason}`,
      color: 'dim',
    })),
    ...plan.kept.map(({ object, reason }): Line => ({ text: `= keep ${describe(object)}: ${reason}`, color: 'dim' })),
  ];
  const lines: Line[] = [...body, ...(body.length > 0 ? [{ text: '' }] : []), { text: summaryOf(plan), color: 'bold' }];
  return lines
    .map((line) => {
      const text = printable(line.text).replaceAll('\n', '\\n');
      return line.color ? colors[line.color](text) : text;
    })
    .join('\n');
}

/** In a new namespace every object has the same note, which is then said once, with its count. */
function repeatedNotes({ changes }: Plan): Map<string, number> {
  const counts = new Map<string, number>();
  for (const note of changes.flatMap(({ notes }) => notes)) {
    if (note.startsWith(UNVALIDATED_UNTIL)) counts.set(note, (counts.get(note) ?? 0) + 1);
  }
  return new Map([...counts].filter(([, count]) => count > MAX_REPEATS));
}

function withoutContent(change: Change): Change {
  const { action, fields, notes } = change;
  return {
    ...change,
    fields: action === 'create' ? [] : fields,
    files: [],
    notes: notes.filter((note) => !note.startsWith(SUCCEEDS)),
  };
}

function summaryOf({ summary: { unchanged, ...counts }, hasChanges, hooks = [] }: Plan): string {
  if (!hasChanges && unchanged === 0) return 'No objects to change.';
  if (!hasChanges) return `No changes: ${unchanged} ${unchanged === 1 ? 'object is' : 'objects are'} up to date.`;
  const parts = Object.entries({ ...counts, run: hooks.length })
    .filter(([, count]) => count > 0)
    .map(([action, count]) => `${count} to ${action}`);
  return `Plan: ${[...parts, ...(unchanged > 0 ? [`${unchanged} unchanged`] : [])].join(', ')}.`;
}

function changeLines({ action, object, fields, files, notes }: Change, brief: boolean): Line[] {
  const [mark, color] = STYLES[action];
  const hasPredecessor = files.some((file) => file.action !== 'create');
  const details = [
    ...notes.map((note): Line => ({ text: `# ${note}`, color: 'dim' })),
    ...(action === 'create' && (brief || hasPredecessor) ? [] : fields.flatMap(fieldLines).map(shorten)),
    ...(action === 'create' && brief && !hasPredecessor ? [] : files.flatMap((file) => fileLines(file)).map(shorten)),
  ];
  return [{ text: `${mark} ${action} ${describe(object)}`, color }, ...indent(details)];
}

function hookLines({ object, phase, needs, fields }: PlannedHook, brief: boolean): Line[] {
  const named = needs.slice(0, MAX_NEEDS).map(describe).join(', ');
  const more = needs.length > MAX_NEEDS ? ` and ${needs.length - MAX_NEEDS} more` : '';
  const isNew = fields.every(({ before }) => before === undefined);
  const details: Line[] = [
    ...(needs.length > 0 ? [{ text: `# It waits for ${named}${more}.`, color: 'dim' as const }] : []),
    ...(brief && isNew ? [] : fields.flatMap(fieldLines).map(shorten)),
  ];
  return [{ text: `> run ${describe(object)} ${phase} the rollout`, color: 'cyan' }, ...indent(details)];
}

function fieldLines({ path, before, after, editedBy }: FieldChange): Line[] {
  const remark = editedBy ? `  # undoes an edit by ${editedBy === 'unknown' ? 'an unknown hand' : editedBy}` : '';
  if (before === undefined) return valueLines('+', 'green', path, after, remark);
  if (after === undefined) return valueLines('-', 'red', path, before, remark);
  if (before === after && before !== HIDDEN) {
    return [{ text: `~ ${path}: only what is ${HIDDEN} changes${remark}`, color: 'yellow' }];
  }
  const patch =
    typeof before === 'string' &&
    typeof after === 'string' &&
    `${before}${after}`.includes('\n') &&
    linePatch(before, after);
  if (patch) return [{ text: `~ ${path}:${remark}`, color: 'yellow' }, ...indent(patchLines(patch))];
  const [from, to] = [before, after].map(inline);
  const text = `~ ${path}: ${from} -> ${to}${remark}`;
  if (text.length <= MAX_LINE_LENGTH) return [{ text, color: 'yellow' }];
  const [oldPart, newPart] = fromFirstDifference(from, to);
  return [{ text: `~ ${path}:${remark}`, color: 'yellow' }, ...indent(patchLines(`-${oldPart}\n+${newPart}`))];
}

/** Drops most of what two long values start with, so that shortening them does not hide how they differ. */
function fromFirstDifference(left: string, right: string): string[] {
  let common = 0;
  while (common < left.length && left[common] === right[common]) common++;
  const start = common - MAX_LINE_LENGTH / 4;
  return [left, right].map((text) => (start > 0 ? `...${text.slice(start)}` : text));
}

function valueLines(mark: string, color: Color, path: string, value: unknown, remark: string): Line[] {
  const isBlock =
    typeof value === 'string' ? value.includes('\n') : typeof value === 'object' && Object.keys(value!).length > 0;
  if (!isBlock) return [{ text: `${mark} ${path}: ${inline(value)}${remark}`, color }];
  const block = typeof value === 'string' ? value : dump(value, { lineWidth: -1, noRefs: true, skipInvalid: true });
  return [
    `${mark} ${path}:${remark}`,
    ...block
      .trimEnd()
      .split(/\r?\n/)
      .map((line) => `${mark}   ${line}`),
  ].map((text) => ({ text, color }));
}

function inline(value: unknown): string {
  return value === HIDDEN ? HIDDEN : JSON.stringify(value);
}
