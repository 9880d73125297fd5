import { Broker, Filter, Source, Trigger } from '../../src';
import { sqlFilter } from '../../src/constructs/eventing/cesql';
import { Define, DISCARD, fn, refuses, synth } from '../support/synth';

const filtered =
  (filter?: Filter): Define =>
  (chart) =>
    new Trigger(chart, 't', {
      source: Source.broker(Broker.fromName(chart, 'b', 'bus'), { filter }),
      target: fn(chart),
      delivery: DISCARD,
    });

test('is a list of entries with one dialect each, and never the old `filter`', () => {
  const { spec } = synth(
    filtered(
      Filter.all(
        Filter.type('a', 'b'),
        Filter.not(Filter.prefix({ source: '/test' })),
        Filter.any(Filter.suffix({ subject: '.png' }), Filter.exact({ region: 'eu', tier: '1' })),
        Filter.sql('EXISTS urgent'),
      ),
    ),
  ).one('Trigger');
  expect(spec).not.toHaveProperty('filter');
  expect(spec.filters).toEqual([
    {
      all: [
        { any: [{ exact: { type: 'a' } }, { exact: { type: 'b' } }] },
        { not: { prefix: { source: '/test' } } },
        {
          any: [
            { all: [{ cesql: 'EXISTS subject' }, { suffix: { subject: '.png' } }] },
            { exact: { region: 'eu', tier: '1' } },
          ],
        },
        { cesql: 'EXISTS urgent' },
      ],
    },
  ]);
});

test('no filter is no `filters`', () => {
  expect(synth(filtered()).one('Trigger').spec).not.toHaveProperty('filters');
});

test.each([
  ["type = 'a.b'", true],
  ['TYPE <> "a.b"', false],
  ["type like 'a._'", true],
  ["type LIKE 'a\\_b'", false],
  ["type NOT LIKE '%.c'", true],
  ["type IN ('x', subject)", undefined],
  ["NOT (type = 'a.b') OR FALSE", false],
  ["(type = 'x' AND size > -1 + 2 * 3) OR type = 'a.b'", true],
  ["UPPER(type) = 'A.B'", undefined],
  ['NOT EXISTS type', false],
  ["subject = 'it''s' XOR TRUE", undefined],
])('%s is %s for the type a.b', (expression, verdict) => {
  expect(sqlFilter(expression).passes('a.b')).toBe(verdict);
});

refuses({
  'an empty value': [filtered(Filter.type('')), /would deliver every event/],
  'no attributes': [filtered(Filter.exact({})), /would deliver every event/],
  'an empty any': [filtered(Filter.any()), /Filter.any\(\).*at least one filter/],
  'an empty all, however deep': [filtered(Filter.not(Filter.all())), /Filter.all\(\).*at least one filter/],
  'no types': [filtered(Filter.type()), /at least one event type/],
  'an attribute in upper case': [filtered(Filter.exact({ tenantId: 'a' })), /attribute "tenantId"/],
  'the data': [filtered(Filter.exact({ 'data.sku': 'a' })), /Publish the value as an extension/],
  'a glob': [filtered(Filter.type('order.*')), /no wildcard/],
  'a plain object': [filtered({ type: 'a' } as any), /must be a Filter/],
  'a filter in place of the options': [
    (chart) => {
      new Trigger(chart, 't', {
        source: Source.broker(Broker.fromName(chart, 'b', 'bus'), Filter.type('a') as any),
        target: fn(chart),
        delivery: DISCARD,
      });
    },
    /takes its filter as an option/,
  ],
  'empty SQL': [filtered(Filter.sql(' ')), /it ends where/],
  'SQL with ==': [filtered(Filter.sql("type == 'a'")), /it has "=" where/],
  'SQL on the data': [filtered(Filter.sql('data.amount > 1')), /it has "\." where/],
  'SQL with an open quote': [filtered(Filter.sql("type = 'a")), /it has "'" where/],
  'SQL with an unknown function': [filtered(Filter.sql('NOW() > 1')), /one of the functions/],
  'SQL that Knative groups otherwise': [filtered(Filter.sql('a = 1 AND b = 2 OR c = 3')), /Add brackets/],
  'SQL whose NOT binds otherwise': [filtered(Filter.sql("NOT type = 'a'")), /Write NOT \(a = b\)/],
  'SQL nested without end': [filtered(Filter.sql('('.repeat(50_000))), /nests deeper than 100/],
});
