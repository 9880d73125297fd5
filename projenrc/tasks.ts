import { cdk8s } from 'projen';
import { CONSOLE_PAGE } from './lint';

const JEST = 'node --experimental-vm-modules --no-warnings=ExperimentalWarning node_modules/jest/bin/jest.js --ci';
/** The files of the other tiers share a node, or load the machine with faults and installs. */
const PARALLEL_TIERS = ['python', 'languages', 'console', 'sources', 'api'];

export function configureTasks(project: cdk8s.ConstructLibraryCdk8s): void {
  // jsii still works on Node 20, and its banner would be the first thing that `npm ci` shows.
  project.tasks.addEnvironment('JSII_SILENCE_WARNING_END_OF_LIFE_NODE_VERSION', '20');
  const bundle = project.addTask('bundle', {
    description: 'Bundle the runtimes, the runner and the command line into dist/',
    exec: 'tsx scripts/bundle.ts',
  });
  const optionShapes = project.addTask('option-shapes', {
    description: 'Generate the table that options are checked against',
    exec: 'tsx scripts/generate-option-shapes.ts',
  });
  project.compileTask.prependSpawn(optionShapes);
  project.compileTask.prependExec('tsx scripts/clean.ts');
  project.compileTask.exec('tsc -p tsconfig.bundled.json');
  project.compileTask.spawn(bundle);
  project.compileTask.exec('tsx scripts/link-examples.ts');
  project.package.setScript('prepare', 'projen compile');
  project.package.setScript('start', 'tsx scripts/start.ts');

  project.tasks.tryFind('docgen')!.exec('tsx scripts/relative-api-links.ts');

  const wheel = project.tasks.tryFind('package:python')!;
  wheel.reset('jsii-pacmak --target python --code-only --no-npmignore');
  wheel.exec('tsx scripts/build-wheel.ts');

  // projen's default updates snapshots, so they could never fail.
  project.testTask.reset();
  project.testTask.spawn(project.compileTask);
  project.testTask.exec(`${JEST} --selectProjects unit`, { receiveArgs: true });

  const tiers = {
    python: 'Test the Python runtime and packaging (needs python3 with pip)',
    languages: 'Test other languages and Lambda handlers (needs what `.ci/run languages` installs)',
    console: 'Test the console in a browser, under dev (needs Chromium)',
    nats: 'Test the dispatcher against real NATS servers (needs nats-server)',
    sources: 'Test the connectors against real brokers and stores (needs what `.ci/run sources` installs)',
    api: 'Test against a real kube-apiserver (needs the files of test/upstream/fetch)',
    e2e: 'Test with real pods (needs E2E_KUBECONFIG)',
    package: 'Test the tarball, a git install and the wheel (needs npm, PyPI, etcd and kube-apiserver)',
  };
  for (const [tier, description] of Object.entries(tiers)) {
    const task = project.addTask(`test:${tier}`, { description });
    task.spawn(optionShapes);
    // They run the command line and the runtimes, which must not be old ones.
    if (tier !== 'package') task.spawn(bundle);
    const inBand = PARALLEL_TIERS.includes(tier) ? JEST : `${JEST} --runInBand`;
    const command = tier === 'e2e' ? `node test/e2e/run.cjs ${JEST}` : inBand;
    task.exec(`${command} --selectProjects ${tier}`, { receiveArgs: true });
  }

  // projen's default compares with the registry's copy, and passes if there is none.
  project.removeTask('compat');

  const typecheck = project.addTask('typecheck', {
    description: 'Check the types of the TypeScript and Python source',
  });
  typecheck.exec('tsc -p tsconfig.json --noEmit');
  typecheck.exec('tsc -p tsconfig.bundled.json --noEmit --emitDeclarationOnly false');
  typecheck.exec(`tsc -p ${CONSOLE_PAGE}`);
  typecheck.exec('pyright');

  project.addTask('bench', {
    description: 'Run the benchmarks beside their peers',
    exec: 'tsx bench/main.ts',
    receiveArgs: true,
  });
}
