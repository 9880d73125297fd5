import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ROOT } from '../support/run';
import { readFiles } from './support/pod';
import { bundlePodPrograms } from '../../scripts/bundle-pod-programs';
import { PodProgram } from '../../src/contract/pod-layout';

const built = (root: string, folder: string) => readFiles(join(root, 'dist/pod', folder));
const FOLDERS = readdirSync(join(ROOT, 'dist/pod'));
const STYLE_SOURCES = ['runtime/node/styles', 'runtime/node/styles/shared', 'runtime/python/styles'];
const asText = (files: object) => Object.entries(files).map(([name, content]) => [name, String(content)]);

test('a CRLF checkout in another folder gives the same bytes', () => {
  const copy = mkdtempSync(join(tmpdir(), 'checkout '));
  try {
    for (const folder of ['contract', ...Object.keys(PodProgram).map((name) => `runtime/${name}`), ...STYLE_SOURCES]) {
      mkdirSync(join(copy, 'src', folder), { recursive: true });
      for (const [name, content] of asText(readFiles(join(ROOT, 'src', folder)))) {
        writeFileSync(join(copy, 'src', folder, name), content.replace(/\r?\n/g, '\r\n'));
      }
    }
    bundlePodPrograms(copy);
    for (const folder of FOLDERS) {
      expect(asText(built(copy, folder))).toEqual(asText(built(ROOT, folder)));
    }
    expect(readFileSync(join(copy, 'dist/runtime/node/handler.js'), 'utf8')).toBe('');
  } finally {
    rmSync(copy, { recursive: true });
  }
});

// `kubectl apply` keeps a copy of each object in an annotation, which holds 256 KiB.
test.each(Object.values(PodProgram))('$folder takes under half of what kubectl can apply', ({ folder, main }) => {
  const files = Object.fromEntries(asText(built(ROOT, folder)));
  expect(Object.keys(files)).toContain(main);
  expect(JSON.stringify(files).length).toBeLessThan(128 * 1024);
});
