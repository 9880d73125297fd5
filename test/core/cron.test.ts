import { Cron } from 'cdk8s';
import { ISource, Source, Trigger } from '../../src';
import { DISCARD, errorsOf, fn, synth } from '../support/synth';

const on = (source: ISource, delivery?: object) => (chart: any) =>
  new Trigger(chart, 't', { source, target: fn(chart), delivery });

test.each([
  '0 2 * * *',
  '*/15 9-17 ? JAN-mar mon,fri',
  '5/10 * * * *',
  '0 0 29 2 *',
  '0 0 30 2 mon',
  '0 0 31 2,3 *',
  '@daily',
  '0 */24 * * *',
])('takes %s', (schedule) => {
  expect(synth(on(Source.schedule(schedule))).one('CronJob').spec.schedule).toBe(schedule);
});

test("takes cdk8s's Cron, and evens out spaces", () => {
  expect(synth(on(Source.schedule(Cron.daily()))).one('CronJob').spec.schedule).toBe('0 0 * * *');
  expect(synth(on(Source.schedule(' 0  2\t* * * '))).one('CronJob').spec.schedule).toBe('0 2 * * *');
});

test.each([
  ['0 0 * * 7', /day of the week is "7". Use 0 to 6 or sun to sat/],
  ['60 * * * *', /minute is "60"/],
  ['0 0 L * *', /day of the month is "L"/],
  ['0 0 * * 1#2', /"1#2" is not a value/],
  ['0 0 * * fri-mon', /runs backwards/],
  ['*/0 * * * *', /step of 0/],
  ['*/90 * * * *', /step of 90 is never taken/],
  ['0 0 30 2 *', /never fire/],
  ['0 0 31 apr,jun ?', /never fire/],
  ['0 0 1 * * *', /6 fields.*Only Source.ping takes seconds/],
  ['* * *', /3 fields/],
  ['TZ=UTC 0 0 * * *', /Use the `timeZone` option/],
  ['@every 5m', /not a fixed time/],
  ['', /must be a cron expression/],
])('refuses %j', (schedule, message) => {
  expect(errorsOf(on(Source.schedule(schedule)))).toEqual([expect.stringMatching(message)]);
});

test('a ping has its seconds first', () => {
  expect(synth(on(Source.ping('*/10 0 23 * * *'), DISCARD)).one('PingSource').spec.schedule).toBe('*/10 0 23 * * *');
  expect(errorsOf(on(Source.ping('0 0 0 30 2 *'), DISCARD))).toEqual([expect.stringContaining('never fire')]);
});

test.each([
  'UTC',
  'Europe/Paris',
  'Asia/Kolkata',
  'America/Argentina/Buenos_Aires',
  'Etc/GMT+5',
  'America/Port-au-Prince',
])('takes the zone %s', (timeZone) => {
  expect(synth(on(Source.schedule('@daily', { timeZone }))).one('CronJob').spec.timeZone).toBe(timeZone);
});

test.each(['Mars/Olympus', 'europe/paris', 'Europe/PARIS', 'Asia/KOLKATA', 'Local', '+02:00', 'PST', ''])(
  'refuses the zone %j',
  (timeZone) => {
    expect(errorsOf(on(Source.schedule('@daily', { timeZone })))).toEqual([
      expect.stringContaining('must be an IANA time zone'),
    ]);
  },
);
