import fc from 'fast-check';
import { sqlFilter } from '../../src/constructs/eventing/cesql';
import { passesFilters } from '../../src/engine/filter';
import { passesSql } from '../../src/engine/sql';

const EVENT = {
  type: 'order.created',
  source: '/shop',
  region: 'eu',
  amount: '120',
  urgent: 'TRUE',
  blank: '',
  word: 'été',
};
const [YES, NO] = [{ exact: { region: 'eu' } }, { exact: { region: 'us' } }];

test.each([
  [{}, true],
  [{ type: 'order.created', region: 'eu' }, true],
  [{ type: 'order.created', region: 'us' }, false],
  [{ type: 'Order.Created' }, false],
  [{ type: 'order.*' }, false],
  [{ region: '' }, true],
  [{ missing: '' }, false],
  [{ blank: '' }, false],
  [{ constructor: '' }, false],
])('filter.attributes %j gives %s', (attributes, passes) => {
  expect(passesFilters({ filters: [], attributes }, EVENT)).toBe(passes);
});

test.each([
  [[YES, YES], true],
  [[YES, NO], false],
  [[{ exact: { region: 'eu', type: 'order' } }], false],
  [[{ exact: { region: 'EU' } }], false],
  [[{ prefix: { type: 'order.', source: '/s' } }], true],
  [[{ prefix: { type: 'created' } }], false],
  [[{ prefix: { missing: 'x' } }], false],
  [[{ suffix: { type: '.created' } }], true],
  [[{ suffix: { type: 'order' } }], false],
  [[{ all: [YES, NO] }], false],
  [[{ any: [NO, YES] }], true],
  [[{ any: [NO, NO] }], false],
  [[{ not: NO }], true],
  [[{ not: { any: [NO, YES] } }], false],
  [[{ not: { exact: { missing: 'x' } } }], true],
  [[{ cesql: 'amount > 100' }, YES], true],
  // Knative drops these entries, and delivers if none is left.
  [[{ exact: { type: '' } }], true],
  [[{}], true],
  [[{ any: [] }], true],
  [[{ all: [] }], true],
  [[{ not: {} }], true],
  [[{ any: [] }, NO], false],
  [[{ any: [{}, NO] }], false],
])('filters %j give %s', (filters, passes) => {
  expect(passesFilters({ filters, attributes: {} }, EVENT)).toBe(passes);
});

test('beside `filters`, `filter` is ignored', () => {
  expect(passesFilters({ filters: [YES], attributes: NO.exact }, EVENT)).toBe(true);
  expect(passesFilters({ filters: [{}], attributes: NO.exact }, EVENT)).toBe(true);
});

describe('CloudEvents SQL', () => {
  test.each([
    "type LIKE 'order._reated' AND type NOT LIKE 'order\\_%'",
    "region IN ('us', 'eu') AND region NOT IN ('uk')",
    'EXISTS region AND NOT EXISTS missing',
    'amount = 120 AND amount <> 121 AND amount >= 120 AND amount <= 120 AND amount < 121',
    'urgent AND urgent = TRUE',
    '1 + 2 * 3 = 7 AND (1 + 2) * 3 = 9 AND 7 - 2 - 1 = 4 AND -7 / 2 = -3 AND -7 % 2 = -1',
    '2147483647 + 1 < 0',
    "region = 'eu' OR missing = 'x'",
    'TRUE XOR FALSE XOR FALSE',
    "CONCAT(region, '-', 1) = 'eu-1' AND CONCAT_WS(',', 'a', 'b') = 'a,b'",
    "UPPER(region) = 'EU' AND LOWER(urgent) = 'true' AND TRIM(' a ') = 'a'",
    "LEFT(type, 5) = 'order' AND RIGHT(type, 7) = 'created' AND RIGHT(region, 9) = 'eu' AND RIGHT(region, 0) = ''",
    "SUBSTRING(type, 7) = 'created' AND SUBSTRING(type, -7, 2) = 'cr' AND SUBSTRING(type, 0) = ''",
    'LENGTH(word) = 5 AND ABS(-3) = 3',
    "IS_INT(amount) AND NOT IS_INT(region) AND IS_BOOL(urgent) AND BOOL(1) AND INT(TRUE) = 1 AND STRING(1) = '1'",
  ])('passes %s', (sql) => {
    expect(passesSql(sql, EVENT)).toBe(true);
  });

  test.each([
    "missing = 'x'",
    "missing != 'x'",
    "NOT (missing = 'x')",
    "missing = 'x' OR region = 'eu'",
    'NOT (region > 1)',
    'NOT (1 / 0 = 1)',
    "NOT (LEFT(type, -1) = 'x')",
    "NOT (SUBSTRING(region, 9) = 'x')",
    'NOT (LOWER() = 1)',
    'INT(2147483648) > 0',
  ])('an error fails the whole of %s', (sql) => {
    expect(passesSql(sql, EVENT)).toBe(false);
  });

  test('what the search for loops concludes from a type is what is delivered', () => {
    const test = fc.constantFrom(
      "type = 'a'",
      "type != 'b'",
      "type LIKE 'a%'",
      "type IN ('b', 'c')",
      "region = 'eu'",
      'TRUE',
    );
    const { expression } = fc.letrec<{ expression: string }>((tie) => ({
      expression: fc.oneof(
        { maxDepth: 4 },
        test,
        tie('expression').map((inner) => `NOT (${inner})`),
        fc
          .tuple(tie('expression'), fc.constantFrom('AND', 'OR'), tie('expression'))
          .map(([a, op, b]) => `(${a}) ${op} (${b})`),
      ),
    }));
    const agrees = fc.property(
      expression,
      fc.constantFrom('a', 'b', 'ab'),
      fc.constantFrom('eu', 'us'),
      (sql, type, region) => {
        const verdict = sqlFilter(sql).passes(type);
        fc.pre(verdict !== undefined);
        expect(passesSql(sql, { type, region })).toBe(verdict);
      },
    );
    fc.assert(agrees, { seed: 1, numRuns: 300 });
  });
});
