import { posix } from 'node:path';
import { INPUT_DIR } from '../../src/contract/object-job';
import { fileNameOf, objectVariablesOf, outputKeyOf } from '../../src/rules/object-files';
import { randomFrom } from '../support/seeded-random';

const OUT = { prefix: 'out/' };
const PIECES = [...'/\\. -*?[]$`\'";|&<>%@:=~#\n\t\0é猫😀\u202e', '..', '../', '$(id)', '.png', 'a', 'x'.repeat(90)];

test.each([
  ['in/photo.png', 'photo.png'],
  ['in/2027/a-b_c+d.tar.gz', 'a-b_c+d.tar.gz'],
  ['été猫', 'été猫'],
])('%j keeps its name', (key, name) => {
  expect(fileNameOf(key)).toBe(name);
});

test.each(['in/my photo.png', 'in/-rf.png', 'in/$(id).png', 'in/.png.png', `in/${'猫'.repeat(300)}.png`])(
  '%j gets another name with the same extension, and its results get its own back',
  (key) => {
    const name = fileNameOf(key);
    const [stem, given] = [name, posix.basename(key)].map((one) => one.slice(0, -'.png'.length));
    expect(name).toMatch(/_[0-9a-f]{12}\.png$/);
    expect(outputKeyOf(OUT, name, key)).toBe(`out/${given}.png`);
    expect(outputKeyOf(OUT, `${stem}/small-${stem}.jpg`, key)).toBe(`out/${given}/small-${given}.jpg`);
  },
);

test('no key leaves its folder, shares a name, or puts more than text on a command line', () => {
  const random = randomFrom(1);
  const owners = new Map<string, string>();
  for (let run = 0; run < 5000; run++) {
    const pieces = Array.from({ length: 1 + random() * 6 }, () => PIECES[Math.floor(random() * PIECES.length)]);
    const variables = objectVariablesOf(JSON.stringify({ data: { key: pieces.join('') } }));
    const { INPUT_FILE_PATH: path, STORAGE_OBJECT_KEY: key } = variables;
    const name = path.slice(INPUT_DIR.length + 1);
    const last = key.slice(key.lastIndexOf('/') + 1);
    const uploads = [name, `${name.replace(/\.\w+$/, '')}/x`].map((file) => outputKeyOf(OUT, file, key)!);
    const faults = {
      leaves: posix.dirname(posix.normalize(path)) !== INPUT_DIR,
      isMoreThanText: !/^[\p{L}\p{M}\p{N}_][\p{L}\p{M}\p{N}._+-]*$/u.test(name),
      isTooLong: Buffer.byteLength(name) > 220,
      hasNul: key.includes('\0'),
      isShared: (owners.get(name) ?? last) !== last,
      uploadsElsewhere: uploads.some((one) => posix.normalize(one) !== one || /[\\\p{Cc}]/u.test(one)),
    };
    owners.set(name, last);
    expect([key, Object.entries(faults).filter(([, isFault]) => isFault)]).toEqual([key, []]);
  }
});

test('`suffixes` judges the key that would be uploaded', () => {
  const rule = { prefix: '', suffixes: ['.png'] };
  expect(['a.png', 'a.txt'].map((path) => outputKeyOf(rule, path, 'in/a.jpg'))).toEqual(['a.png', undefined]);
});

test.each(['{}', '{"data":null}', '{"data":{"key":7}}', '[]'])('the event %s names no object', (json) => {
  expect(objectVariablesOf(json).STORAGE_OBJECT_KEY).toBe('');
});
