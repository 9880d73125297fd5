import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { stringify } from 'yaml';
import { parseManifests, readManifests } from '../../src/runner';
import { folderWith } from '../runner/support/cli';
import { configMap } from '../runner/support/objects';

const yamlOf = (name: string) =>
  `apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: ${name}\ndata:\n  key: |\n    café\n`;
const expected = (...names: string[]) => names.map((name) => configMap(name, { key: 'café\n' }));
const objectsIn = (content: string | Uint8Array) => parseManifests(content).map(({ object }) => object);
const HEAD = 'apiVersion: v1\nkind: Thing\nmetadata: {name: one}\n';

describe('input as people save it', () => {
  const yaml = `${yamlOf('a')}---\n${yamlOf('b')}`;
  const [a, b] = expected('a', 'b');

  test.each<[string, string | Uint8Array]>([
    ['several documents', yaml],
    [
      'comments, empty documents and end markers',
      `# top\n---\n---\n# only this\n---\n${yamlOf('a')}...\n--- # next\n${yamlOf('b')}---\n`,
    ],
    ['CRLF', yaml.replaceAll('\n', '\r\n')],
    ['a BOM', Buffer.from(`\uFEFF${yaml}`)],
    ['files with BOMs, joined', Buffer.from(`\uFEFF${yamlOf('a')}\uFEFF---\n${yamlOf('b')}`)],
    ['UTF-16 from PowerShell', Buffer.from(`\uFEFF${yaml.replaceAll('\n', '\r\n')}`, 'utf16le')],
    ['big-endian UTF-16', Buffer.from(`\uFEFF${yaml}`, 'utf16le').swap16()],
    ['a JSON array, indented with tabs', JSON.stringify([a, b], undefined, '\t')],
    ['JSON objects one after another', `${JSON.stringify(a, undefined, 2)}\n${JSON.stringify(b)}`],
    ['JSON documents', `${JSON.stringify(a)}\n---\n${JSON.stringify(b)}`],
    [
      'nested Lists',
      JSON.stringify({ kind: 'List', items: [a, { kind: 'List', items: [b] }, { kind: 'List', items: null }] }),
    ],
    [
      'a typed list',
      JSON.stringify({
        apiVersion: 'v1',
        kind: 'ConfigMapList',
        items: [a, b].map(({ metadata, data }) => ({ metadata, data })),
      }),
    ],
    ['anchors and merge keys', `kind: List\nitems:\n- &a ${JSON.stringify(a)}\n- <<: *a\n  metadata: {name: b}\n`],
  ])('%s', (_, content) => {
    expect(objectsIn(content)).toEqual([a, b]);
  });

  test('scalars are read as kubectl reads them', () => {
    const [{ values }] = objectsIn(
      `${HEAD}values: [0644, 0x1F, 1_000, 1e3, yes, Off, 2024-01-01, 12:30, "0644", ~, !!str 1]`,
    );
    expect(values).toEqual([420, 31, 1000, 1000, true, false, '2024-01-01', '12:30', '0644', null, '1']);
  });

  test('any JSON survives, whether written as JSON or as cdk8s writes YAML', () => {
    const texts = fc.oneof(fc.string({ unit: 'grapheme' }), fc.string({ unit: fc.constantFrom(...'01.exn:- #\n') }));
    // The writer itself garbles text that is nothing but blank lines.
    const leaf = fc.oneof(
      texts.filter((text) => !/^ *\n\s*$/.test(text)),
      fc.integer(),
      fc.boolean(),
    );
    const spec = fc.dictionary(
      fc.string().filter((key) => key !== '<<'),
      fc.oneof(leaf, fc.array(leaf)),
      { noNullPrototype: true },
    );
    fc.assert(
      fc.property(spec, (value) => {
        const object = { ...configMap('one'), spec: value };
        expect(objectsIn(JSON.stringify(object))).toEqual([object]);
        expect(objectsIn(stringify(object, { version: '1.1', lineWidth: 0 }))).toEqual([object]);
      }),
      { seed: 1, numRuns: 200 },
    );
  });

  test('each object knows its file and line', () => {
    const text = `# comment\n\n${yamlOf('a')}---\n\nkind: List\nitems:\n- ${JSON.stringify(a)}\n\n- apiVersion: v1\n  kind: A\n  metadata: {name: c}\n`;
    expect(parseManifests(text, 'app.yaml').map(({ source }) => source)).toEqual([
      'app.yaml:3',
      'app.yaml:14',
      'app.yaml:16',
    ]);
  });
});

describe('bad input', () => {
  const secret = 'apiVersion: v1\nkind: Secret\nmetadata: {name: one}\n';
  const bomb = (levels: number, seed: string) =>
    Array.from({ length: levels }, (_, level) => {
      return `l${level}: &l${level} [${Array(9).fill(level === 0 ? seed : `*l${level - 1}`)}]\n`;
    }).join('');

  test.each<[string, string | Uint8Array, RegExp]>([
    ['broken YAML', `${yamlOf('a')}---\nkey: value\n  other: 1`, /^f:10: not valid YAML/],
    ['broken JSON', '{"kind": "A"}\n{"kind": \n"B" "C"}', /^f:3: not valid YAML or JSON/],
    ['a forgotten separator', yamlOf('a') + yamlOf('b'), /^f:8: a key appears twice.*---/],
    ['UTF-16 with no BOM', Buffer.from('kind: List', 'utf16le'), /^f:1: this is not valid UTF-8 text. Save the file/],
    ['Latin-1', Buffer.from(yamlOf('a'), 'latin1'), /^f:7: this is not valid UTF-8/],
    ['prose', `${yamlOf('a')}---\njust words`, /^f:9: this is not a Kubernetes object/],
    [
      'several mistakes',
      'kind: A\n---\napiVersion: v1',
      /^2 problems:\n- f:1: this A needs an apiVersion.*\n- f:3: this object needs a kind/,
    ],
    ['generateName', 'apiVersion: v1\nkind: A\nmetadata: {generateName: a-}', /generateName will not do/],
    ['a name that leaves its URL', 'apiVersion: v1\nkind: A\nmetadata: {name: ../secrets}', /cannot be the name/],
    ['an apiVersion that does', 'apiVersion: ../v1\nkind: A\nmetadata: {name: a}', /needs an apiVersion/],
    [
      'a number as a label',
      'apiVersion: v1\nkind: A\nmetadata: {name: a, labels: {v: 1.0}}',
      /"v" in metadata.labels is not a string/,
    ],
    ['a kustomization', 'apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization', /kubectl kustomize/],
    ['an integer that would be rounded', `${HEAD}id: 9007199254740993`, /number in "id" that cannot be sent exactly/],
    ['infinity', `${HEAD}max: .inf`, /number in "max"/],
    ['deep nesting', `${HEAD}a: ${'['.repeat(50_000)}`, /^f:4: nested more than 100 levels/],
    ['an alias inside its anchor', `${HEAD}a: &a [*a]`, /nested more than 100 levels/],
    ['a billion laughs', HEAD + bomb(12, 'x'.repeat(100)), /larger than 3 MiB with its aliases expanded/],
    ['a billion empty lists', `kind: List\n${bomb(12, '[]')}items: *l11`, /aliases add more than 16 MiB/],
    ['one large object', `${HEAD}a: ${'x'.repeat(3_200_000)}`, /larger than 3 MiB/],
  ])('%s', (_, content, message) => {
    expect(() => parseManifests(content, 'f')).toThrow(message);
  });

  test.each([
    'stringData: {a: 8675309}',
    'data: {a: 8675309!}',
    'stringData: {a: *8675309}',
    'stringData: {a: !8675309 }',
    'stringData: {a: "8675309}',
  ])('a Secret with %s is refused without its value', (field) => {
    expect(() => parseManifests(secret + field, 'f')).toThrow(/^f:\d: (?!.*8675309)/s);
  });
});

describe('paths', () => {
  test('a folder is read to any depth, in order, without what is not a manifest', async () => {
    const folder = folderWith({
      'b.yml': yamlOf('b'),
      'a.YAML': yamlOf('a'),
      'sub/c.json': expected('c')[0],
      'README.md': '#',
      '.git/x.yaml': '[',
      'node_modules/x.json': '[',
      'construct-metadata.json': '{}',
    });
    symlinkSync(folder, join(folder, 'sub/loop'));
    expect((await readManifests([folder, join(folder, 'b.yml')])).map(({ object }) => object)).toEqual(
      expected('a', 'b', 'c'),
    );
  });

  test('an empty file is refused even beside a full one, unless it is only part of a folder', async () => {
    const folder = folderWith({ 'full.yaml': yamlOf('a'), 'empty.yaml': '# nothing' });
    const paths = ['full.yaml', 'empty.yaml'].map((name) => join(folder, name));
    await expect(readManifests(paths)).rejects.toThrow('empty.yaml holds no objects');
    expect(await readManifests(paths, { allowEmpty: true })).toHaveLength(1);
    expect(await readManifests([folder])).toHaveLength(1);
  });

  test('a missing file and a URL are explained', async () => {
    await expect(readManifests(['no-such.yaml'])).rejects.toThrow('Cannot read no-such.yaml: it does not exist.');
    await expect(readManifests(['https://example.com/a.yaml'])).rejects.toThrow('URLs are not fetched');
  });

  test('input beyond the limit is refused unparsed', () => {
    expect(() => parseManifests(new Uint8Array(129 * 1024 * 1024), 'big')).toThrow('big takes the input over 128 MiB');
  });
});

test('a large file with no objects is refused without being parsed', () => {
  expect(() => parseManifests('id,kind,time\n1,a,12:00\n'.repeat(200_000), 'rows.csv')).toThrow(
    'rows.csv is no manifest',
  );
});
