import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { compileFunction } from 'node:vm';
import { brotliDecompressSync } from 'node:zlib';
import { INPUT_FILE } from '../../contract/connector';

/** Runs the compressed input that is mounted beside this program, and gives what its index.ts exports. */
export function loadInput<Exports>(): Exports {
  const filename = join(__dirname, INPUT_FILE);
  const module = { exports: {} as Exports };
  const scope = { module, exports: module.exports, require: createRequire(filename), __filename: filename, __dirname };
  const source = brotliDecompressSync(readFileSync(filename)).toString();
  compileFunction(source, Object.keys(scope), { filename })(...Object.values(scope));
  return module.exports;
}
