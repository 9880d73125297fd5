import { readFileSync, writeFileSync } from 'node:fs';
import { App, Chart } from 'cdk8s';
import { Bucket, Code, Source, Trigger } from '../../src';
import { TestApp } from '../../src/testing';
import { fn, IMAGE, job } from '../support/synth';

const SHOUT = `
const fs = require('node:fs');
const path = require('node:path');
exports.handler = () => {
  const { INPUT_FILE_PATH: input, TMP_OUTPUT_DIR: folder } = process.env;
  const text = fs.readFileSync(input, 'utf8');
  const output = path.join(folder, path.basename(input));
  if (text === 'link') return fs.symlinkSync(input, output);
  fs.writeFileSync(output, text.toUpperCase());
  if (text === 'fail') throw new Error('Failed after writing');
};`;

let app: TestApp;
const heard = jest.fn();
const textsIn = (bucket: string) =>
  Object.fromEntries(Object.entries(app.objects(bucket)).map(([key, body]) => [key, String(body)]));

beforeAll(async () => {
  const chart = new Chart(new App(), 'app');
  const [files, results] = ['files', 'results'].map((name) =>
    Bucket.fromName(chart, name, { name, region: 'eu-west-1' }),
  );
  new Trigger(chart, 'on-in', {
    source: Source.bucket(files, { prefix: 'in/', output: { prefix: 'loud/' } }),
    target: job(chart, 'shout', { code: Code.fromInline(SHOUT), retries: 0 }),
  });
  new Trigger(chart, 'on-loud', {
    source: Source.bucket(files, { prefix: 'loud/', suffix: '.txt', output: { bucket: results, prefix: '' } }),
    target: job(chart, 'count', IMAGE),
  });
  new Trigger(chart, 'on-result', { source: Source.bucket(results), target: fn(chart, 'hear') });
  const count = ({ extensions: { inputfilepath, tmpoutputdir } }: any) =>
    writeFileSync(`${tmpoutputdir}/length`, String(readFileSync(inputfilepath).length));
  app = await TestApp.start(chart, { fakes: { count, hear: ({ data }) => void heard(data) } });
});
afterAll(() => app.stop());

test('an object goes through a chain of a real job, a faked image and a function', async () => {
  await app.putObject('files', 'in/my notes.txt', 'hello');
  expect(textsIn('files')).toEqual({ 'in/my notes.txt': 'hello', 'loud/my notes.txt': 'HELLO' });
  expect(textsIn('results')).toEqual({ length: '5' });
  expect(heard.mock.calls).toEqual([[{ bucket: 'results', key: 'length', size: 1, etag: expect.any(String) }]]);
});

test.each([
  ['fail', /exit code 1/],
  ['link', /is a link or a special file/],
])('a job that ends in a %s uploads nothing, and leaves a dead letter', async (text, reason) => {
  await app.putObject('files', `in/${text}`, text);
  expect(app.objects('files')).not.toHaveProperty([`loud/${text}`]);
  expect(app.deadLetters().at(-1)).toMatchObject({
    event: { subject: `in/${text}` },
    reason: expect.stringMatching(reason),
  });
});

test('a job can be run by hand on an object that is there', async () => {
  await app.putObject('files', 'elsewhere/again', 'again');
  await app.send('shout', { type: 'cdk8s-fn.invoke', data: { key: 'elsewhere/again' } });
  expect(textsIn('files')['loud/again']).toBe('AGAIN');
});

test("the gateway, which is also dev's, takes and gives files", async () => {
  expect((await app.request('/bucket/files/in/a%20b', { method: 'PUT', body: 'put' })).status).toBe(202);
  expect(String((await app.request('/bucket/files/loud/a%20b')).body)).toBe('PUT');
  expect((await app.request('/bucket/files')).body).toEqual({ keys: expect.arrayContaining(['in/a b', 'loud/a b']) });
  expect((await app.request('/bucket/files/none')).status).toBe(404);
  const crossSite = { method: 'PUT', body: 'x', headers: { origin: 'https://example.com' } };
  expect((await app.request('/bucket/files/in/x', crossSite)).status).toBe(403);
});

test('a mistaken name of a bucket is an error', async () => {
  await expect(app.putObject('file', 'in/a', '')).rejects.toThrow('Did you mean "files"?');
});
