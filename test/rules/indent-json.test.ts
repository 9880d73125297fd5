import { indentJson } from '../../src/rules/indent-json';

test.each<[unknown]>([[{}], [[]], [1], [{ a: [1, {}, [], { 'b": ,': '\\" {\n' }], c: null }], ['"'.repeat(1e6)]])(
  'value %# is laid out as by JSON.stringify',
  (value) => {
    for (const gap of ['', '\t']) {
      expect(indentJson(JSON.stringify(value, undefined, gap))).toBe(JSON.stringify(value, undefined, 2));
    }
  },
);

test('no number changes', () => {
  expect(indentJson('[9007199254740993,1.50, { }]')).toBe('[\n  9007199254740993,\n  1.50,\n  {}\n]');
});
