import { App, Chart, Duration, Testing } from 'cdk8s';
import { Construct } from 'constructs';
import { Channel, Code, Scaling, Source, Trigger, Warnings } from '../../src';
import { errorsOf, fn, refuses, synth } from '../support/synth';

test('one synth reports every mistake, those of other validators too', () => {
  const errors = errorsOf((chart) => {
    const target = fn(chart, 'a', { code: Code.fromAsset('missing.ts'), timeout: Duration.seconds(0) });
    fn(chart, 'b', { scaling: Scaling.autoscaled({ min: 0 }) });
    new Trigger(chart, 'c', { source: Source.schedule('61 * * * *'), target });
    new Construct(chart, 'd').node.addValidation({ validate: () => ['not ours'] });
  });
  expect(errors.map((error) => /^\[(.*?)\]/.exec(error)![1])).toEqual(['app/a', 'app/a', 'app/b', 'app/c', 'app/d']);
});

test('the error has no stack frames', () => {
  const chart = Testing.chart();
  fn(chart, 'fn', { name: 'BAD' });
  expect(() => chart.toJson()).toThrow(expect.objectContaining({ stack: expect.not.stringMatching(/\n\s+at /) }));
});

test('a construct that was removed reports nothing', () => {
  const { warnings, all } = synth((chart) => {
    fn(chart, 'bad', { name: 'BAD' });
    new Channel(chart, 'unused');
    chart.node.tryRemoveChild('bad');
    chart.node.tryRemoveChild('unused');
  });
  expect([...warnings, ...all('Deployment')]).toEqual([]);
});

test('a warning is printed once, however many charts are synthesized', () => {
  const { warnings } = synth((chart, app) => {
    new Channel(chart, 'orders');
    new Chart(app, 'second');
  });
  expect(warnings).toEqual([
    expect.stringMatching(/^Warning: \[app\/orders\] .* only in memory.*'in-memory'/),
    expect.stringMatching(/^Warning: \[app\/orders\] No trigger.*'no-subscriber'/),
  ]);
});

test('acknowledging covers one id, below one scope, before or after', () => {
  const { warnings } = synth((chart, app) => {
    Warnings.of(app).acknowledge('no-subscriber');
    const quiet = new Channel(chart, 'quiet');
    new Channel(chart, 'loud');
    Warnings.of(quiet).acknowledge('in-memory');
  });
  expect(warnings).toEqual([expect.stringMatching(/\[app\/loud\].*'in-memory'/)]);
});

test('what a late check found does not outlast its synth', () => {
  const chart = new Chart(new App(), 'app');
  fn(chart, 'a', { name: 'same' });
  fn(chart, 'b', { name: 'same' });
  expect(() => chart.toJson()).toThrow('same name');
  chart.node.tryRemoveChild('b');
  expect(chart.toJson().map(({ kind }) => kind)).toContain('Deployment');
});

refuses({
  'an unknown warning id': [
    (chart) => Warnings.of(chart).acknowledge('inmemory'),
    /No warning has the id "inmemory".*in-memory/,
  ],
});
