import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Code } from '../../src';
import { SourceEdits } from '../../src/cli/source-edits';
import { fn, folderWith, synth } from '../support/synth';

test("a function's code is watched wherever it is, and no manifest has its path", async () => {
  const elsewhere = folderWith({ 'a/index.js': "exports.handler = () => require('../word');", 'word.js': '' });
  const edits = new SourceEdits([folderWith({})], (error) => expect(error).toBeUndefined());
  await edits.start();
  const { objects } = await edits.following(async () =>
    synth((chart) => fn(chart, 'fn', { code: Code.fromAsset(join(elsewhere, 'a')) })),
  );
  expect(JSON.stringify(objects)).not.toContain(elsewhere);

  const edited = edits.next();
  // The watch begins a moment later, so the file is edited until that is seen.
  for (let count = 0; !(await Promise.race([edited, sleep(200, false)])); count++) {
    writeFileSync(join(elsewhere, 'word.js'), `module.exports = ${count};`);
  }
  edits.close();
});
