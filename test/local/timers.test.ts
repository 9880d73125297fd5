import { appOf } from './support';
import { Overlap, Source, Trigger } from '../../src';
import { systemClock } from '../../src/local';
import { Activity } from '../../src/local/activity';
import { Directory } from '../../src/local/directory';
import { Retrier } from '../../src/local/events/retrier';
import { Tries } from '../../src/local/events/tries';
import { Timers } from '../../src/local/timers';
import { isTimer, readTopology } from '../../src/topology';
import { fn } from '../support/synth';

test.each([
  [Overlap.SKIP, ['running']],
  [Overlap.ALLOW, ['running', 'running']],
  [Overlap.REPLACE, ['stopped', 'running']],
])('when a run is due during the last, %s leaves %j', async (overlap, expected) => {
  const app = appOf(
    (chart) => new Trigger(chart, 't', { source: Source.schedule('@hourly', { overlap }), target: fn(chart) }),
  );
  const directory = new Directory(readTopology(app.charts[0].toJson()));
  const runs: AbortSignal[] = [];
  const receive = (_target: unknown, _parcel: unknown, signal: AbortSignal) =>
    new Promise<never>(() => runs.push(signal));
  const report = () => undefined;
  const retrier = new Retrier(report, systemClock, new Tries(new Activity(report)));
  const timers = new Timers({
    directory: () => directory,
    router: {} as any,
    receive,
    jobs: {} as any,
    retrier,
    report,
  });

  const [trigger] = directory.topology.triggers.filter(isTimer);
  void timers.tick(trigger);
  void timers.tick(trigger);
  expect(runs.map(({ aborted }) => (aborted ? 'stopped' : 'running'))).toEqual(expected);
});
