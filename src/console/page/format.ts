const WHOLE = new Intl.NumberFormat('en');
const COMPACT = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 });
const UNITS = [
  ['d', 86_400_000],
  ['h', 3_600_000],
  ['min', 60_000],
] as const;

export function count(value: number): string {
  return WHOLE.format(value);
}

export function compact(value: number): string {
  return COMPACT.format(value);
}

export function plural(value: number, noun: string): string {
  return `${count(value)} ${noun}${value === 1 ? '' : 's'}`;
}

/** A slow function is easier to read by the minute. */
export function rate(perSecond: number): string {
  if (perSecond === 0 || perSecond >= 10) return `${compact(Math.round(perSecond))}/s`;
  return perSecond >= 1 ? `${perSecond.toFixed(1)}/s` : `${Math.max(1, Math.round(perSecond * 60))}/min`;
}

export function percent(part: number, whole: number): string {
  const value = (100 * part) / Math.max(whole, part, 1);
  return value > 0 && value < 1 ? '<1%' : `${Math.round(value)}%`;
}

export function duration(ms: number): string {
  const [unit, size] = UNITS.find(([, length]) => ms >= 2 * length) ?? (ms >= 1000 ? ['s', 1000] : ['ms', 1]);
  const value = ms / size;
  return `${value < 10 ? Number(value.toFixed(1)) : Math.round(value)} ${unit}`;
}

/** `3 min ago`, or `in 2 d`. */
export function relative(time: string | number): string {
  const ms = Date.now() - new Date(time).getTime();
  if (Math.abs(ms) < 1000) return 'just now';
  const text = duration(Math.abs(ms)).replace(/^[\d.]+/, (value) => String(Math.round(Number(value))));
  return ms > 0 ? `${text} ago` : `in ${text}`;
}

/** `14:30:05.120`, after the day if that is not today. */
export function clock(time: string | number): string {
  const date = new Date(time);
  if (Number.isNaN(date.getTime())) return '';
  const local = new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString();
  return local.slice(date.toDateString() === new Date().toDateString() ? 11 : 0, -1).replace('T', ' ');
}

export function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

export function matches(filter: string | undefined, ...texts: readonly (string | undefined)[]): boolean {
  const wanted = filter?.trim().toLowerCase();
  return !wanted || texts.some((text) => text?.toLowerCase().includes(wanted));
}
