import { ApiObject } from 'cdk8s';
import { diffLines } from 'diff';
import { Code, FunctionProps, Source, Trigger } from '../../src';
import { snapshot } from '../../src/testing';
import { appOf } from '../local/support';
import { fn, folderWith } from '../support/synth';

const appWith = (props: Partial<FunctionProps> = {}, ids = ['a', 'b']) =>
  appOf((chart) => {
    for (const id of ids) {
      new Trigger(chart, `${id}-tick`, {
        source: Source.schedule('@daily'),
        target: fn(chart, id, id === 'a' ? props : {}),
      });
    }
    new ApiObject(chart, 'settings', {
      apiVersion: 'v1',
      kind: 'ConfigMap',
      metadata: { name: 'settings' },
      data: { a: 'kept' },
    });
  });
const BASE = snapshot(appWith());

test.each([
  ['another handler', { 'index.js': 'exports.handler = () => 2;' }],
  ['more files', { 'index.js': 'exports.handler = () => 2;', 'deep/a b.txt': 'x' }],
  ['a module', { 'index.mjs': 'await 1; export const handler = () => 2;' }],
  ['compressed code', { 'index.js': 'exports.handler = () => 2;', 'big.txt': 'x'.repeat(200_000) }],
])('%s changes no line', (_, files) => {
  expect(snapshot(appWith({ code: Code.fromAsset(folderWith(files)) }))).toBe(BASE);
});

test('nor does the order of constructs, or another runtime', () => {
  expect(snapshot(appWith({}, ['b', 'a']))).toBe(BASE);
  const upgraded = JSON.stringify(appWith().charts[0].toJson())
    .replace(/-runtime-[0-9a-f]{10}/g, '-runtime-0123456789')
    .replaceAll('"use strict', '"use later')
    .replaceAll('--enable-source-maps', '--another-flag');
  expect(snapshot({ toJson: () => JSON.parse(upgraded) } as any)).toBe(BASE);
});

test('a changed prop is one changed line', () => {
  const changed = diffLines(BASE, snapshot(appWith({ maxConcurrency: 9 }))).filter(({ added }) => added);
  expect(changed.map(({ value }) => value.trim())).toEqual(['maxConcurrency: 9']);
});

test("the user's own ConfigMaps are whole, and code is absent", () => {
  expect(BASE).toContain('a: kept');
  expect(BASE).not.toContain('exports.handler');
});
