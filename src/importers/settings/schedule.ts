import { Cron } from 'croner';
import { parseSeconds } from './quantities';
import { Field } from '../input/field';
import { Schedule } from '../model';

const MACRO = /^@(yearly|annually|monthly|weekly|daily|midnight|hourly)$/;
/** What Kubernetes and the old platforms all parse, and how many values each field has, seconds first. */
const TERM = /^([*?]|(\d+|[a-z]{3})(-(\d+|[a-z]{3}))?)(\/\d{1,9})?$/i;
const SPANS = [60, 60, 24, 31, 12, 7];

const divisorsOf = (whole: number): number[] =>
  Array.from({ length: whole - 1 }, (_, index) => index + 1).filter((part) => whole % part === 0);
const every = (step: number): string => (step === 1 ? '*' : `*/${step}`);

/** Each interval that cron keeps exactly, in seconds. */
const INTERVALS = new Map<number, string>([
  ...divisorsOf(60).map((step) => [step, `${every(step)} * * * * *`] as const),
  ...divisorsOf(60).map((step) => [step * 60, `${every(step)} * * * *`] as const),
  ...divisorsOf(24).map((step) => [step * 3600, `0 ${every(step)} * * *`] as const),
  [86_400, '0 0 * * *'],
  [7 * 86_400, '0 0 * * 0'],
]);

/** Reads five cron fields, six with the seconds first, a macro or `@every`. Reports one that cannot be used. */
export function readSchedule(field: Field, owner: Field, given = field.text() ?? ''): Schedule | undefined {
  const [, timeZone, expression] = /^(?:(?:CRON_)?TZ=(\S+) )?(.*)$/.exec(given.trim().split(/\s+/).join(' '))!;
  const cron = expression.startsWith('@every ') ? fromInterval(field, expression.slice(7)) : fromFields(expression);
  if (cron === undefined || (timeZone !== undefined && !isTimeZone(timeZone))) {
    const problem = field.isSet ? `${field.shown} is not a schedule that would ever run` : 'The schedule is missing';
    field.or(owner).supply(`${problem}, so it has no trigger. Add one with Source.schedule().`);
    return undefined;
  }
  if (cron.split(' ').length < 6) return { kind: 'schedule', cron, timeZone };
  field.guess('A CronJob cannot count seconds, so this is a PingSource, which needs Knative Eventing.', 'source');
  return { kind: 'ping', cron, timeZone };
}

function fromInterval(field: Field, interval: string): string | undefined {
  const seconds = parseSeconds(interval);
  if (!seconds) return undefined;
  const distance = (candidate: number): number => Math.abs(Math.log(candidate / seconds));
  const [nearest] = [...INTERVALS.keys()].sort((a, b) => distance(a) - distance(b));
  if (nearest !== seconds) field.guess(`Cron cannot run every ${interval}. This is the nearest that it can.`, 'source');
  return INTERVALS.get(nearest);
}

function fromFields(expression: string): string | undefined {
  if (MACRO.test(expression)) return expression;
  const given = expression.split(' ');
  if (given.length !== 5 && given.length !== 6) return undefined;
  const fields = (given.length === 5 ? ['0', ...given] : given).map((field, index) =>
    field.split(',').map((term) => withoutIdleStep(term, index)),
  );
  // Only the JavaScript libraries take 7 for Sunday.
  if (!fields.flat().every((term) => TERM.test(term)) || fields[5].some((term) => /^[^/]*7|-sun/i.test(term))) {
    return undefined;
  }
  const [seconds, ...rest] = fields.map((terms) => terms.join(','));
  const cron = (/^0+$/.test(seconds) ? rest : [seconds, ...rest]).join(' ');
  return everRuns(fields) ? cron : undefined;
}

/** A step that is longer than its field, as in `*` with 90 for minutes, only ever gives the first value. */
function withoutIdleStep(term: string, index: number): string {
  const [range, step] = term.split('/');
  if (!(Number(step) > SPANS[index])) return term;
  return /^[*?]$/.test(range) ? String(index === 3 || index === 4 ? 1 : 0) : range.split('-')[0];
}

function everRuns(fields: readonly string[][]): boolean {
  // croner reads `?` as the present moment, and has no open range such as `5/10`.
  const last = [59, 59, 23, 31, 12, 6];
  const pattern = fields.map((terms, index) =>
    terms.map((term) => term.replace('?', '*').replace(/^(\w+)\//, `$1-${last[index]}/`)).join(','),
  );
  try {
    return new Cron(pattern.join(' ')).nextRun() !== null;
  } catch {
    return false;
  }
}

function isTimeZone(name: string): boolean {
  if (!/^(UTC|[A-Z][a-z]+(\/[A-Z][\w+-]*)+)$/.test(name) || /[A-Z]{4}/.test(name)) return false;
  try {
    const known = new Intl.DateTimeFormat('en', { timeZone: name }).resolvedOptions().timeZone;
    return known === name || known.toLowerCase() !== name.toLowerCase();
  } catch {
    return false;
  }
}
