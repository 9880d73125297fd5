import { EVENT_STATES } from '../../contract/dispatcher';
import { RUN_STATUSES } from '../../contract/workflow';
import { ConsoleError, type Operations } from '../backend';

type Name = keyof Operations | 'logs';
type Check = (value: unknown) => boolean;
type Shape = Readonly<Record<string, Check>>;

const text: Check = (value) => typeof value === 'string';
const flag: Check = (value) => typeof value === 'boolean';
const optional =
  (check: Check): Check =>
  (value) =>
    value === undefined || check(value);
const oneOf =
  (...values: readonly unknown[]): Check =>
  (value) =>
    values.includes(value);
const fits =
  (shape: Shape): Check =>
  (value) =>
    isObject(value) && misfitIn(value, shape) === undefined;
/** An empty list must never come to mean "all". */
const someTexts: Check = (value) => Array.isArray(value) && value.length > 0 && value.every(text);

const REF = { name: text, namespace: text };
const queue = fits({ ...REF, jetStream: text });
const state = oneOf(...EVENT_STATES);
const workflow = fits(REF);
const MAX_RUNS = 1000;
const limit: Check = (value) => typeof value === 'number' && value > 0 && value <= MAX_RUNS;

/** Whether each operation calls or changes something, and all that its request may have. */
const REQUESTS: Readonly<Record<Name, readonly ['reads' | 'writes', Shape]>> = {
  session: ['reads', {}],
  overview: ['reads', {}],
  logs: ['reads', { ...REF, kind: oneOf('function', 'job'), previous: optional(flag), call: optional(text) }],
  invoke: [
    'writes',
    {
      ...REF,
      kind: oneOf('function', 'job', 'schedule', 'channel', 'broker', 'sequence'),
      body: text,
      headers: (value) => isObject(value) && Object.values(value).every(someTexts),
      method: optional(text),
      path: optional(text),
      trigger: optional(text),
      event: optional(fits({ type: text, source: optional(text) })),
    },
  ],
  events: ['reads', { queue, state, after: optional(text) }],
  deadLetter: ['reads', { queue, id: text }],
  redrive: ['writes', { queue, ids: optional(someTexts) }],
  purgeDeadLetters: ['writes', { queue, ids: optional(someTexts) }],
  purgeQueue: ['writes', { queue, state }],
  moveQueue: ['writes', { queue, to: text }],
  runs: ['reads', { workflow: optional(workflow), status: optional(oneOf(...RUN_STATUSES)), limit }],
  run: ['reads', { workflow, id: text }],
  startRun: ['writes', { workflow, id: optional(text), dataJson: optional(text) }],
  signalRun: ['writes', { workflow, id: text, name: text, dataJson: optional(text) }],
  cancelRun: ['writes', { workflow, id: text, force: optional(flag) }],
  retryRun: ['writes', { workflow, id: text }],
  history: ['reads', {}],
  journeys: ['reads', {}],
  journey: ['reads', { id: text }],
};

export function isOperation(name: string): name is Name {
  return Object.hasOwn(REQUESTS, name);
}

export function isWriting(name: Name): boolean {
  return REQUESTS[name][0] === 'writes';
}

/** Requests become the runner's options, so one may have no field that the page would not send. */
export function checkRequest(name: Name, request: unknown): void {
  if (!isObject(request)) throw new ConsoleError('The request must be a JSON object.');
  const misfit = misfitIn(request, REQUESTS[name][1]);
  if (misfit !== undefined) throw new ConsoleError(`In a request for "${name}", "${misfit}" is missing or wrong.`);
}

function misfitIn(value: Readonly<Record<string, unknown>>, shape: Shape): string | undefined {
  return Object.keys({ ...shape, ...value }).find((key) => !Object.hasOwn(shape, key) || !shape[key](value[key]));
}

function isObject(value: unknown): value is Readonly<Record<string, unknown>> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}
