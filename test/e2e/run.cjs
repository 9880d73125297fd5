// Runs the tier with the jest command that it is given: first the files that need the node to themselves, then the others.
const { spawnSync } = require('node:child_process');
const { FILES } = require('./side-by-side.cjs');

const [command, ...args] = process.argv.slice(2);
const jest = (...flags) => spawnSync(command, [...args, ...flags], { stdio: 'inherit' }).status === 0;
const literal = (path) => path.replace(/\W/g, '\\$&');

// With a pattern or a flag of the caller's, there is one plain run.
const passed =
  args.at(-1) === 'e2e'
    ? [
        jest('--runInBand', '--testPathIgnorePatterns', '/node_modules/', ...FILES.map(literal)),
        jest('--maxWorkers=2', `--testSequencer=${require.resolve('./side-by-side.cjs')}`, '--runTestsByPath', ...FILES),
      ]
    : [jest('--runInBand')];
process.exitCode = passed.every(Boolean) ? 0 : 1;
