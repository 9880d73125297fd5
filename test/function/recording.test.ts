import { Size } from 'cdk8s';
import { RecordingOptions } from '../../src';
import { Define, fn, IMAGE, refuses, synth } from '../support/synth';

const given =
  (recording?: RecordingOptions): Define =>
  (chart) =>
    fn(chart, 'fn', { recording });

test('is off by default', () => {
  expect(synth(given()).config()).not.toHaveProperty('recording');
});

test('with no options, records 16 KiB of every call', () => {
  expect(synth(given({})).config().recording).toEqual({ samplePercent: 100, maxBodyBytes: 16_384 });
});

test('passes its options to the runtime', () => {
  const { config } = synth(given({ samplePercent: 0.5, maxBodySize: Size.kibibytes(1), redact: ['X-Tenant'] }));
  expect(config().recording).toEqual({ samplePercent: 0.5, maxBodyBytes: 1024, redact: ['x-tenant'] });
});

refuses({
  'an image': [(chart) => fn(chart, 'fn', { ...IMAGE, recording: {} }), /`recording` is not done for an image/],
  'a sample of nothing': [given({ samplePercent: 0 }), /samplePercent` is 0, but must be above 0/],
  'a sample of more than all': [given({ samplePercent: 101 }), /is 101, but must be above 0 and at most 100/],
  'bodies that would flood the log': [given({ maxBodySize: Size.mebibytes(2) }), /must be at most 1 MiB/],
  'a pattern, which would redact nothing': [given({ redact: ['x-*'] }), /"x-\*", but must be the whole name/],
  'a misspelt option': [given({ redacts: ['a'] } as any), /no `redacts`. Did you mean `redact`/],
  true: [given(true as any), /`recording` is true, but must be an object with/],
});
