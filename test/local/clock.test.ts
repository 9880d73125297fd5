import { clockOf } from '../../src/local';

// A Thursday.
const NOW = new Date('2026-01-01T00:00:00Z');
const nextTwo = (cron: string, timeZone?: string) =>
  clockOf({ cron, timeZone })
    .nextRuns(2, NOW)
    .map((date) => date.toISOString().slice(5, 19));

test.each([
  ['0 2 * * *', '01-01T02:00:00', '01-02T02:00:00'],
  ['*/20 * * * * *', '01-01T00:00:20', '01-01T00:00:40'],
  ['50/5 * * * *', '01-01T00:50:00', '01-01T00:55:00'],
  ['*/90 * * * *', '01-01T01:00:00', '01-01T02:00:00'],
  ['0 0 ? * MON-tue', '01-05T00:00:00', '01-06T00:00:00'],
  ['0 0 * * sun', '01-04T00:00:00', '01-11T00:00:00'],
  ['0 0 1 mar,dec ?', '03-01T00:00:00', '12-01T00:00:00'],
  // Two restricted day fields are alternatives, and a step of 1 restricts nothing.
  ['0 0 3 * mon', '01-03T00:00:00', '01-05T00:00:00'],
  ['0 0 */1 * mon', '01-05T00:00:00', '01-12T00:00:00'],
  ['@midnight', '01-02T00:00:00', '01-03T00:00:00'],
  ['@weekly', '01-04T00:00:00', '01-11T00:00:00'],
])('%s is due at %s and %s', (cron, ...times) => {
  expect(nextTwo(cron)).toEqual(times);
});

test('a schedule is read in its time zone', () => {
  expect(nextTwo('0 12 * * *', 'Asia/Tokyo')).toEqual(['01-01T03:00:00', '01-02T03:00:00']);
});
