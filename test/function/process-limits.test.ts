import { spawnSync } from 'node:child_process';
import { Lazy } from 'cdk8s';
import { Auth, Code, Source, Trigger } from '../../src';
import { envOf, fn, job, refuses, synth } from '../support/synth';

const LONGEST = 128 * 1024 - 'BIG='.length - 1;
const textOf = (length: number) => 'a '.repeat(length).slice(0, length);

test('a process starts with the longest variable that synth takes', () => {
  const { container } = synth((chart) => fn(chart, 'fn', { env: { BIG: textOf(LONGEST) } }));
  expect(spawnSync(process.execPath, ['-v'], { env: envOf(container()) }).status).toBe(0);
});

refuses({
  'a variable that is one byte longer': [
    (chart) => fn(chart, 'fn', { env: { BIG: textOf(LONGEST + 1) } }),
    /The variable BIG has 131068 bytes.*`mounts`/,
  ],
  "a job's late variable, by its bytes": [
    (chart) => job(chart, 'job', { env: { BIG: Lazy.any({ produce: () => 'é'.repeat(70_000) }) } }),
    /The variable BIG has 140000 bytes/,
  ],
  'a long argument': [
    (chart) => fn(chart, 'fn', { runtime: undefined, code: Code.fromImage('app:1', { args: [textOf(200_000)] }) }),
    /An argument of the command has 200000 bytes/,
  ],
  'more routes than a variable holds': [
    (chart) => {
      const target = fn(chart);
      const auth = Auth.jwt({ issuer: 'https://login.example.com', audience: 'shop', scopes: ['orders:write'] });
      for (let index = 0; index < 100; index++) {
        const path = `/${'a'.repeat(700)}/${index}`;
        const cors = { origins: Array.from({ length: 30 }, (_, other) => `https://tenant-${other}.example.com`) };
        new Trigger(chart, `route${index}`, { source: Source.http({ host: 'localhost', path, auth, cors }), target });
      }
    },
    /lists the function's routes and grants, has \d+ bytes.*divide them among several functions/,
  ],
});
