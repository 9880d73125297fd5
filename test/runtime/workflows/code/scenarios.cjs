// The twin of scenarios.py. A run's data names its scenario.
const { appendFileSync, existsSync } = require('node:fs');
const { join } = require('node:path');
const { setTimeout: sleep } = require('node:timers/promises');

const IS_EDITED = false;
const SOON = { backoffSeconds: 0.001 };
const held = [];

class Declined extends Error {
  status = 402;
}

/** Leaves a trace that no replay can take back. */
function effect(w, text, value = text) {
  appendFileSync(join(process.env.EFFECTS, w.id.replaceAll('/', '-')), `${text}\n`);
  return value;
}

async function gate(w, text) {
  effect(w, `${text} began`);
  while (!existsSync(join(process.env.EFFECTS, `${w.id}.open`))) await sleep(5);
  return effect(w, text);
}

const fail = (error) => () => Promise.reject(error);
const undoing = (w) => ({ undo: (result) => effect(w, `undo ${result}`), ...SOON });
const step = (w, name) => w.step(name, () => effect(w, name), undoing(w));
const gated = (w, name) => w.step(name, () => gate(w, name), undoing(w));

const scenarios = {
  async inOrder(w, data) {
    const first = await step(w, 'a');
    await w.sleep('nap', 0.01);
    const signal = await w.waitFor('go');
    return { first, signal, last: await step(w, 'b'), given: data.given, id: w.id, version: w.version };
  },
  async roundTrip(w) {
    const value = await w.step('a', () => ({ at: new Date(0), list: new Set([1]), text: 'é😀"\n' }));
    const nothing = await w.step('b', () => {});
    return [typeof value.at === 'string', Array.isArray(value.list), value.text, nothing === undefined];
  },
  async retried(w) {
    const flaky = ({ key, attempt }) => {
      effect(w, `${attempt} ${key}`);
      if (attempt < 3) throw new TypeError('fetch failed');
      return key;
    };
    return [await w.step('flaky', flaky, SOON), await w.step('other', ({ key }) => key)];
  },
  async caught(w, { isFinal }) {
    const decline = () => fail(new Declined(effect(w, 'No funds')))();
    try {
      return await w.step('charge', decline, { ...SOON, retries: 1, retryIf: (error) => !isFinal || !error.status });
    } catch (error) {
      await w.waitFor('go');
      return [error.name, error.step, error.message, error.errorName, error.status];
    }
  },
  async failing(w, { inStep }) {
    await step(w, 'a');
    await Promise.all([step(w, 'b').then(() => step(w, 'c')), w.step('plain', () => {})]);
    await w.waitFor('go');
    if (!inStep) throw new Error('Nobody approved it');
    await w.step('ship', fail(new Error('No stock at https://me:hunter2@example.com')), { ...undoing(w), retries: 0 });
  },
  async failsBesideStep(w) {
    await Promise.all([gated(w, 'slow').then(() => step(w, 'never')), w.waitFor('go').then(fail(new Error('No')))]);
  },
  async stubbornUndo(w) {
    await step(w, 'a');
    const undo = (result, { attempt }) => {
      if (!existsSync(join(process.env.EFFECTS, `${w.id}.open`))) throw new Error('The bank is closed');
      effect(w, `undo ${result}`, attempt);
    };
    await w.step('b', () => 'b', { ...SOON, undo });
    throw new Error('No');
  },
  async timesOut(w) {
    const hang = ({ attempt, signal }) =>
      attempt > 1 ? attempt : new Promise(() => (signal.onabort = () => effect(w, 'aborted')));
    return w.step('hang', hang, SOON);
  },
  async signals(w) {
    await w.waitFor('go');
    const votes = [await w.waitFor('first', { signal: 'vote' }), await w.waitFor('second', { signal: 'vote' })];
    return [...votes, await w.waitFor('bare'), (await w.waitFor('late', { timeoutSeconds: 0.01 })) === undefined];
  },
  async race(w) {
    const named = (name) => w.waitFor(name).then(() => name);
    const deep = async (name, depth) => (depth ? await deep(name, depth - 1) : named(name));
    const winner = await Promise.race([deep('near', 0), deep('far', 20), w.sleep('timer', 3600)]);
    await step(w, `after ${winner}`);
    await w.waitFor('go');
    return winner;
  },
  async parallel(w) {
    return Promise.all([gated(w, 'a'), gated(w, 'b')]);
  },
  async mapped(w) {
    const pack = async (item, inner) => {
      await inner.step('pack', () => effect(w, item));
      return `${item} ${await inner.waitFor('done')}`;
    };
    return w.map('items', ['x', 'y', 'z'], pack, { limit: 2 });
  },
  async forgivingMap(w) {
    await w.map('items', [1, 2], (_, inner) => inner.waitFor('go').catch(() => effect(w, 'caught')), { limit: 1 });
  },
  async calls(w) {
    const answer = await w.invoke('double', 'callee', { n: 21 });
    const refusal = await w.invoke('refused', 'callee', {}, { retries: 0 }).catch((error) => error.status);
    return [answer, refusal, await w.invoke('child', 'self', { scenario: 'many', count: 3 })];
  },
  async parent(w) {
    await step(w, 'own');
    await w.invoke('child', 'self', { scenario: 'cancelled' });
  },
  async mendable(w) {
    await w.step('first', () => effect(w, 'first'));
    const pass = () => (existsSync(join(process.env.EFFECTS, `${w.id}.open`)) ? 'through' : fail(new Error('Closed'))());
    return w.step('gate', pass, { retries: 0 });
  },
  async many(w, { count }) {
    let sum = 0;
    for (let index = 0; index < count; index++) sum += await w.step(`add ${index}`, () => index);
    await w.sleep('nap', 0);
    return sum;
  },
  async cancelled(w) {
    await step(w, 'a');
    await step(w, 'b');
    try {
      await w.waitFor('go');
    } catch (error) {
      await w.step('tidy', () => effect(w, error.name));
      throw error;
    }
  },
  async busy(w) {
    await gated(w, 'slow');
    return step(w, 'next');
  },
  async guarded(w) {
    try {
      return await w.waitFor('go');
    } catch {
      return effect(w, 'caught');
    } finally {
      console.log('finally');
      await step(w, 'release');
    }
  },
  async holds(w) {
    const ballast = {};
    held.push(new WeakRef(ballast));
    await step(w, 'a');
    await Promise.all([w.waitFor('go'), w.map('items', [1], (_, inner) => inner.sleep('nap', 3600))]);
    return ballast;
  },
  async countsHeld(w) {
    return w.step('count', () => (globalThis.gc(), [held.length, held.filter((ref) => ref.deref()).length]));
  },
  async logs(w) {
    w.log.info('begun');
    await w.step('a', ({ log }) => (log.info('in step'), console.log('printed in step')));
    console.log('printed');
    await w.waitFor('first');
    w.log.info('between');
    await w.waitFor('second');
    w.log.info('last');
  },
  async edited(w, { edit }) {
    const made = IS_EDITED && edit;
    if (made === 'inserted') await step(w, 'extra');
    if (made === 'kind') await w.sleep('charge', 1);
    else if (made !== 'removed') await step(w, made === 'renamed' ? 'pay' : 'charge');
    if (made === 'throws') throw new Error('No');
    await w.waitFor('go');
    return step(w, made === 'ahead' ? 'post' : 'ship');
  },
  async buggy(w, { bug }) {
    const order = await step(w, 'load');
    const bugs = {
      property: () => order.missing.field,
      parse: () => JSON.parse(order),
      twice: () => step(w, 'load').catch(() => {}),
      nested: () => w.step('outer', () => step(w, 'inner')),
      unawaited: () => void step(w, 'forgotten'),
      unawaitedMap: () => void w.map('forgotten', [1], (_, inner) => step(inner, 'a')),
      called: () => w.step('eager', Promise.resolve()),
      seconds: () => w.sleep('nap', NaN),
      unstorable: () => w.step('odd', () => ({ total: NaN })),
      bytes: () => w.step('file', () => Buffer.from('a')),
      largeResult: () => 'x'.repeat(300_000),
      largeValue: () => w.step('large', () => 'x'.repeat(300_000)),
      longSleep: () => w.sleep('ages', 400 * 86_400),
      longName: () => w.sleep('n'.repeat(300), 1),
      alias: () => w.invoke('call', 'nobody'),
    };
    return IS_EDITED ? 'mended' : bugs[bug]();
  },
};

exports.handler = ({ data }, workflow) => scenarios[data.scenario](workflow, data);

/** A function or a job that has a grant. */
exports.caller = async ({ data: { alias = 'flow', method, id, name, data, waitSeconds } }, context) => {
  try {
    const runs = context.workflow(alias);
    const args = { start: [{ id, data }], signal: [id, name, data], get: [id, { waitSeconds }], cancel: [id] };
    const answer = (await runs[method](...args[method])) ?? null;
    return { answer: answer?.status ? { result: null, error: null, ...answer } : answer };
  } catch (error) {
    return { thrown: error.name, message: error.message, code: error.status ?? null };
  }
};
