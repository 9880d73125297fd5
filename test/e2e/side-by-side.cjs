/**
 * The files that mostly wait, and that a busy neighbour only slows down. Two of them run at a time, the longest first.
 * Any other file has the node to itself, as one must that keeps up a load, floods a pod or races a timer.
 */
const FILES = [
  'rollout-jobs',
  'kafka',
  'hello',
  'closed',
  'functions',
  'smoke-tests',
  'runner/pods',
  'durable-events',
  'monitoring/monitoring',
  'tutorial',
  'console',
  'queues',
  'frameworks/frameworks',
  'operate',
  'shop/own-tests',
  'images/images',
  'web',
  'python-project/python-project',
  'packages',
  'tls',
].map((name) => require.resolve(`./${name}.test.ts`));

/** Has jest start them in that order. */
module.exports = class Sequencer {
  static FILES = FILES;

  sort(tests) {
    return tests.toSorted((a, b) => FILES.indexOf(a.path) - FILES.indexOf(b.path));
  }

  cacheResults() {}
};
