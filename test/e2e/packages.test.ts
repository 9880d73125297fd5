import { join } from 'node:path';
import { call, eventually, useNamespace } from './cluster';
import { Code, Scaling, Source, Trigger } from '../../src';
import { fn, folderWith } from '../support/synth';

const { namespace, apply } = useNamespace('packages');
const hostOf = (name: string) => `${name}.${namespace}.test`;

/** One package reads its own file, and another starts a worker that needs the first. */
const project = (padding: number) =>
  folderWith({
    'node_modules/@acme/data/package.json': '{ "version": "1.0.0" }',
    'node_modules/@acme/data/lib/index.js':
      'module.exports = require("fs").readFileSync(`${__dirname}/../word.txt`, "utf8").trim();',
    'node_modules/@acme/data/word.txt': `shipped${' '.repeat(padding)}`,
    'node_modules/pool/package.json': '{ "version": "1.0.0", "dependencies": { "@acme/data": "1" } }',
    'node_modules/pool/worker.js': 'require("worker_threads").parentPort.postMessage(require("@acme/data/lib"));',
    'node_modules/pool/index.js': `const { Worker } = require('worker_threads');
      module.exports = () => require('events').once(new Worker(__dirname + '/worker.js'), 'message');`,
    'index.js': 'exports.handler = async () => [require("@acme/data/lib"), ...(await require("pool")())];',
  });
const PADDINGS = { plain: 0, compressed: 200_000 };

beforeAll(
  () =>
    apply((chart) => {
      for (const [name, padding] of Object.entries(PADDINGS)) {
        const code = Code.fromAsset(join(project(padding), 'index.js'));
        const target = fn(chart, name, { code, scaling: Scaling.fixed(1) });
        new Trigger(chart, `${name}-route`, { source: Source.http({ host: hostOf(name) }), target });
      }
    }),
  180_000,
);

test.each(Object.keys(PADDINGS))('packages find their files and workers in a %s ConfigMap', (name) =>
  eventually(async () => expect((await call(hostOf(name))).body).toBe('["shipped","shipped"]')),
);
