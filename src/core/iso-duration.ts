/** Knative's parser holds at most 3276.7 in each field. */
const MAX_HOURS = 3276;

/** cdk8s's own `toIsoString` throws for milliseconds and misplaces days. */
export function isoDuration(millis: number): string {
  const hours = Math.floor(millis / 3_600_000);
  const days = hours > MAX_HOURS ? Math.floor(hours / 24) : 0;
  const fields: Array<[number, string]> = [
    [hours - days * 24, 'H'],
    [Math.floor(millis / 60_000) % 60, 'M'],
    [(millis % 60_000) / 1000, 'S'],
  ];
  const time = fields
    .filter(([amount]) => amount > 0)
    .map((field) => field.join(''))
    .join('');
  return days > 0 ? `P${days}D${time && `T${time}`}` : `PT${time || '0S'}`;
}
