import { Runtime } from '../../src';
import { LocalApp, systemClock } from '../../src/local';
import { fn, synth } from '../support/synth';

const HERE = process.versions.node.split('.')[0];

test.each([
  [{ image: 'acme/node:3', version: HERE }, []],
  [{ image: 'acme/base:1', version: '99' }, [`Functions for Node 99 run on this machine's ${HERE}.`]],
  [{ image: 'node:98-slim' }, [`Functions for Node 98 run on this machine's ${HERE}.`]],
])("the version of %j is compared with this machine's", async (options, limits) => {
  const advice = { standIn: String, values: String };
  const app = new LocalApp({ advice, standIns: new Map(), report() {}, onError() {}, clock: systemClock });
  try {
    await app.load(synth((chart) => fn(chart, 'fn', { runtime: Runtime.node(options) })).objects, {});
    expect(app.limits).toEqual(limits);
  } finally {
    await app.stop();
  }
});
