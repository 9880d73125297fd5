import { Cron } from 'croner';
import type { TimerTrigger } from '../topology';

const MONTHS = 'jan feb mar apr may jun jul aug sep oct nov dec'.split(' ');
const WEEKDAYS = 'sun mon tue wed thu fri sat'.split(' ');
/** The first and last value of each field, from seconds to weekdays. */
const BOUNDS = [
  [0, 59],
  [0, 59],
  [0, 23],
  [1, 31],
  [1, 12],
  [0, 6],
];

/** Knows when a schedule is due. It runs nothing until it is given something to schedule. */
export function clockOf({ cron, timeZone = 'UTC' }: Pick<TimerTrigger, 'cron' | 'timeZone'>): Cron {
  if (cron.startsWith('@')) return new Cron(cron.replace('@midnight', '@daily'), { timezone: timeZone });
  const fields = cron.toLowerCase().split(/\s+/);
  const bounds = BOUNDS.slice(-fields.length);
  return new Cron(fields.map((field, index) => spellOut(field, bounds[index])).join(' '), { timezone: timeZone });
}

/** As a plain list, since croner reads `?`, `5/10` and long steps otherwise than Kubernetes does. */
function spellOut(field: string, [min, max]: readonly number[]): string {
  const ranges = field.split(',');
  if (ranges.some((range) => /^[*?](\/0*1)?$/.test(range))) return '*';
  const valueOf = (word: string): number =>
    /^\d/.test(word) ? Number(word) : Math.max(WEEKDAYS.indexOf(word), MONTHS.indexOf(word) + 1);
  const values = ranges.flatMap((range) => {
    const [span, step] = range.split('/');
    const [first, last = step ? max : first] = /^[*?]$/.test(span) ? [min, max] : span.split('-').map(valueOf);
    const stride = Number(step ?? 1);
    return Array.from({ length: Math.floor((last - first) / stride) + 1 }, (_, index) => first + index * stride);
  });
  return values.join(',');
}
