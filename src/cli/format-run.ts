import { ageOf } from './format-status';
import { formatTable } from './table';
import { parseJson } from '../kube/objects/object';
import { indentJson } from '../rules/indent-json';
import { printable } from '../rules/printable';
import type { RunMark, RunOverview, RunStep, RunTimeline } from '../rules/run-timeline';
import { textOrNothing } from '../rules/text';

const WIDTH = 30;
const MAX_VALUE_LINES = 20;
const MAX_LINE_LENGTH = 200;
const MAX_ERRORS_OF_STEP = 3;
const MARKS: Readonly<Record<RunMark['kind'], string>> = {
  signal: 'got a signal',
  cancel: 'was cancelled',
  paused: 'was paused',
  retry: 'was retried',
};

/** What a run waits for, or why it has stopped. */
export function noteOnRun({ status, waitsFor, due, error }: RunOverview, now: number): string {
  if (error && status !== 'succeeded') return error.step ? `at "${error.step}": ${error.message}` : error.message;
  if (status !== 'waiting') return '';
  return [waitsFor && `for "${waitsFor}"`, due && untilText(due, now)].filter(Boolean).join(', ');
}

/** Draws a run's steps on a timeline, with the errors of their tries below. */
export function formatRun(run: RunTimeline, now: number): string {
  const isOpen = ['running', 'waiting', 'paused'].includes(run.status);
  const [from, to] = [Date.parse(run.startedAt), isOpen ? now : Date.parse(run.updatedAt)];
  const note = noteOnRun(run, now);
  const facts = [
    ['Run:', run.id],
    ['Status:', note ? `${run.status} ${run.error && !run.error.step ? `(${note})` : note}` : run.status],
    ['Started:', `${run.startedAt.replace(/\.\d+/, '')}, on version ${run.version}`],
    [isOpen ? 'Open for:' : 'Took:', durationOf(to - from)],
    ...(run.parent ? [['Parent:', `${run.parent.workflow} ${run.parent.id}`]] : []),
  ];
  const columnOf = (time: string | number): number =>
    Math.max(0, Math.min(WIDTH - 1, Math.floor((WIDTH * (new Date(time).getTime() - from)) / Math.max(to - from, 1))));
  const rowOf = (step: RunStep): string[] => [
    step.name,
    step.kind,
    step.status === 'waiting' && step.due ? `waiting, ${untilText(step.due, now)}` : step.status,
    String(step.tries.length || '-'),
    `+${durationOf(Date.parse(step.startedAt) - from)}`,
    durationOf((step.endedAt ? Date.parse(step.endedAt) : to) - Date.parse(step.startedAt)),
    barOf(step, columnOf, to),
  ];
  const headings = ['STEP', 'KIND', 'STATUS', 'TRIES', 'START', 'TOOK', 'TIMELINE'];
  const markLines = run.marks.map(
    ({ kind, time, detail }) =>
      `At +${durationOf(Date.parse(time) - from)} it ${MARKS[kind]}${detail ? `: ${oneLine(detail)}` : '.'}`,
  );
  return [
    formatTable(facts),
    run.steps.length > 0 ? formatTable([headings, ...run.steps.map(rowOf)]) : 'No step has ended yet.',
    printable([...markLines, ...run.steps.flatMap(notesOnStep)].join('\n')),
    printable(run.error?.stack ?? ''),
    valueText('Data', textOrNothing(Buffer.from(run.dataBase64, 'base64')) ?? '(binary)'),
    valueText('Result', run.resultJson),
  ]
    .filter(Boolean)
    .join('\n\n');
}

/** `#` is work, `x` a failed try, and `-` a wait. */
function barOf(step: RunStep, columnOf: (time: string | number) => number, end: number): string {
  const cells = Array<string>(WIDTH).fill('.');
  const fill = (sign: string, from: string, to: string | number): unknown =>
    cells.fill(sign, columnOf(from), columnOf(to) + 1);
  fill('-', step.startedAt, step.endedAt ?? end);
  for (const { startedAt, endedAt, error } of step.tries) fill(error ? 'x' : '#', startedAt, endedAt);
  return cells.join('');
}

function notesOnStep({ name, tries, child }: RunStep): string[] {
  const errors = tries.flatMap(({ error }, index) =>
    error ? `Try ${index + 1} of "${name}" failed: ${oneLine(error.message)}` : [],
  );
  return [...(child ? [`"${name}" is the run ${child}.`] : []), ...errors.slice(-MAX_ERRORS_OF_STEP)];
}

function valueText(label: string, text: string | undefined): string {
  if (!text) return '';
  const lines = (parseJson(text) === undefined ? text : indentJson(text)).split('\n');
  const shown = lines.slice(0, MAX_VALUE_LINES).map((line) => line.slice(0, MAX_LINE_LENGTH));
  const isCut = shown.join('').length < lines.join('').length;
  return printable(`${label}: ${shown.join('\n')}${isCut ? '\n... ("-o json" gives all of it)' : ''}`);
}

function untilText(due: string, now: number): string {
  const ms = Date.parse(due) - now;
  return ms > 0 ? `${durationOf(ms)} left` : 'due now';
}

function durationOf(ms: number): string {
  return ms < 2000 ? `${Math.max(0, Math.round(ms))}ms` : ageOf(ms / 1000);
}

function oneLine(text: string): string {
  return text.replace(/\s+/g, ' ');
}
