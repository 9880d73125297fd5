import {
  cpSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { brotliDecompressSync } from 'node:zlib';
import { ROOT } from '../support/run';
import { synth } from '../support/synth';
import { readFiles } from './support/pod';
import { bundlePodPrograms } from '../../scripts/bundle-pod-programs';
import { podInputConfigMap, podProgramConfigMap } from '../../src/constructs/core/objects/content-config-map';
import { INPUT_FILE } from '../../src/contract/connector';

const built = (root: string, folder: string) => readFiles(join(root, 'dist/pod', folder));
const FOLDERS = readdirSync(join(ROOT, 'dist/pod'));
const asText = (files: object) => Object.entries(files).map(([name, content]) => [name, String(content)]);

test('another folder, CRLF, new comments and a moved file give the same bytes', async () => {
  const copy = mkdtempSync(join(tmpdir(), 'checkout '));
  const edit = (path: string, change: (text: string) => string) =>
    writeFileSync(join(copy, 'src', path), change(readFileSync(join(copy, 'src', path), 'utf8')));
  try {
    for (const folder of ['contract', 'rules', 'engine', 'runtime']) {
      cpSync(join(ROOT, 'src', folder), join(copy, 'src', folder), { recursive: true });
    }
    symlinkSync(join(ROOT, 'node_modules'), join(copy, 'node_modules'));
    renameSync(join(copy, 'src/runtime/shared/refusal.ts'), join(copy, 'src/runtime/shared/a-refusal.ts'));
    for (const path of readdirSync(join(copy, 'src'), { recursive: true, encoding: 'utf8' })) {
      if (path.endsWith('.py')) {
        edit(path, (text) => text.replace(/^(def .*:)$/gm, '# New.\n\n$1  # New.\n    """New."""'));
      }
      if (path.endsWith('.ts')) {
        edit(path, (text) =>
          text.replace(/^(import .*;)\n(import .*;)$/gm, '$2\n$1').replaceAll("/refusal'", "/a-refusal'"),
        );
        edit(path, (text) => text.replace(/^ +(public|private|return) /gm, '/** New. */\n$&'));
      }
      if (/\.(py|ts)$/.test(path)) edit(path, (text) => text.replace(/\r?\n/g, '\r\n'));
    }
    await bundlePodPrograms(copy);
    for (const folder of FOLDERS) {
      expect(asText(built(copy, folder))).toEqual(asText(built(ROOT, folder)));
    }
    const handlerIn = (root: string) => readFileSync(join(root, 'dist/runtime/shared/handler.js'), 'utf8');
    expect(handlerIn(copy)).toBe(handlerIn(ROOT));
  } finally {
    rmSync(copy, { recursive: true });
  }
});

/** The API server's limit for the names and values of one object's annotations together. */
const ANNOTATIONS_BYTES = 256 * 1024;
/** Left free for the labels and annotations that a chart or a GitOps tool adds. */
const MARGIN_BYTES = 8 * 1024;

/** What a plain `kubectl apply` adds to an object. Go's JSON writes `<`, `>` and `&` as escapes of six bytes. */
function lastAppliedAnnotation(object: object): string {
  const escape = (char: string) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`;
  const json = JSON.stringify(object).replace(/[<>&\u2028\u2029]/g, escape);
  return `kubectl.kubernetes.io/last-applied-configuration${json}\n`;
}

test.each(FOLDERS)('a plain `kubectl apply` takes the ConfigMap of %s, with 8 KiB to spare', (folder) => {
  const configMap = synth((chart) => podProgramConfigMap(chart, folder)).one('ConfigMap');
  expect(configMap.data).toEqual(Object.fromEntries(asText(built(ROOT, folder))));
  expect(Buffer.byteLength(lastAppliedAnnotation(configMap))).toBeLessThanOrEqual(ANNOTATIONS_BYTES - MARGIN_BYTES);
});

test.each(readdirSync(join(ROOT, 'src/runtime/connectors/inputs')))('it also takes that of the input %s', (kind) => {
  const configMap = synth((chart) => podInputConfigMap(chart, kind)).one('ConfigMap');
  expect(brotliDecompressSync(Buffer.from(configMap.binaryData[INPUT_FILE], 'base64')).toString()).toContain(
    'createInput',
  );
  expect(Buffer.byteLength(lastAppliedAnnotation(configMap))).toBeLessThanOrEqual(ANNOTATIONS_BYTES - MARGIN_BYTES);
});
