import { cdk8s, javascript, JsonFile, typescript } from 'projen';
import { CONSOLE_PAGE, configureLint } from './projenrc/lint';
import { configureTasks } from './projenrc/tasks';

/** Source that is not part of the jsii API. esbuild bundles it (scripts/bundle.ts). */
const BUNDLED_FOLDERS = [
  'cli',
  'console',
  'engine',
  'images',
  'importers',
  'kube',
  'local',
  'operate',
  'release',
  'runner',
  'runtime',
  'scaffold',
  'testing',
  'topology',
];

const project = new cdk8s.ConstructLibraryCdk8s({
  name: 'cdk8s-fn',
  description: 'Serverless functions on any Kubernetes cluster, with no platform to install',
  keywords: ['cdk8s', 'kubernetes', 'serverless', 'functions', 'knative'],
  author: 'The cdk8s-fn authors',
  authorOrganization: true,
  // jsii requires both addresses, and the project has no public home yet.
  authorAddress: 'https://example.com/cdk8s-fn',
  repositoryUrl: 'https://example.com/cdk8s-fn.git',
  license: 'Apache-2.0',
  copyrightPeriod: '2026',

  projenrcTs: true,
  runner: typescript.TypeScriptRunner.tsx(),
  projenVersion: '0.104.9',
  packageManager: javascript.NodePackageManager.NPM,
  minNodeVersion: '20.19.0',
  jsiiVersion: '~6.0.17',
  typescriptVersion: '~6.0.3',
  defaultReleaseBranch: 'main',
  github: false,
  release: false,
  depsUpgrade: false,
  sampleCode: false,
  jest: false,
  prettier: true,
  prettierOptions: { settings: { printWidth: 120, singleQuote: true } },

  // Source maps would be a third of the package.
  tsconfig: { compilerOptions: { inlineSourceMap: false, inlineSources: false } },
  libdir: 'dist',
  entrypoint: 'dist/index.js',
  entrypointTypes: 'dist/index.d.ts',
  artifactsDirectory: 'artifacts',
  bin: { 'cdk8s-fn': 'dist/cli/main.js' },
  excludeTypescript: BUNDLED_FOLDERS.map((folder) => `src/${folder}/**`),

  // The module `cdk8s_fn` itself is the one that handlers import (scripts/build-wheel.ts).
  publishToPypi: { distName: 'cdk8s-fn', module: 'cdk8s_fn.constructs' },

  cdk8sVersion: '2.70.106',
  constructsVersion: '10.8.1',
  peerDeps: ['cdk8s-plus-27@^2.9.5'],
  peerDependencyOptions: { pinnedDevDependency: false },
  // Exact versions, as the output of fflate and ignore is part of the manifests.
  bundledDeps: [
    '@jridgewell/sourcemap-codec@1.6.0',
    'damerau-levenshtein@1.0.8',
    'fflate@0.8.4',
    'ignore@7.0.18',
    'yaml@2.9.1',
  ],
  devDeps: [
    'cdk8s@2.70.106',
    'cdk8s-plus-27@2.9.5',
    'constructs@10.8.1',
    // Bundled into the runner and the command line. client-node 2 does not load on Node 20.
    '@kubernetes/client-node@1.4.0',
    'chokidar@^4',
    'commander@^14',
    'croner@^9',
    'diff@^8',
    'dotenv@^16',
    'get-stream@^6',
    'https-proxy-agent@^7',
    'js-yaml@^4.3',
    '@types/js-yaml@^4',
    'p-limit@^7',
    'picocolors@^1',
    'smol-toml@^1',
    'socks-proxy-agent@^8',
    'tar@^7',
    'ws@^8',
    '@types/ws@^8',
    'yauzl@^3',
    '@types/yauzl@^3',
    // Bundled into the console's page.
    '@dagrejs/dagre@^3',
    'preact@^10',
    // Bundled into the Node runtime's module for JWT. An exact version, as it is part of the manifests.
    'jose@6.3.1',
    // The frameworks and vendors' libraries that the runtimes are tested against.
    '@hono/node-server@^1',
    '@octokit/webhooks-methods@^6',
    '@opentelemetry/api@^1',
    '@opentelemetry/core@^2',
    '@opentelemetry/sdk-trace-base@^2',
    '@slack/bolt@^4',
    'express@^5',
    'fastify@^5',
    'hono@^4',
    'koa@^3',
    'standardwebhooks@^1',
    'stripe@^23',
    // Bundled into the dispatcher. transport-node 3.5 declares Node 22.
    '@nats-io/jetstream@3.4.0',
    '@nats-io/transport-node@3.4.0',
    // Bundled into the connectors of SQS and RabbitMQ.
    '@aws-sdk/client-sqs@3.1193.0',
    'amqplib@2.4.4',
    // Bundled into the connector of buckets, and the program that moves a job's files.
    '@aws-sdk/client-s3@3.1193.0',
    '@aws-sdk/lib-storage@3.1193.0',
    // Bundled into the connector of Kafka. With a range, npm on Node 20 picks version 1.
    '@platformatic/kafka@2.15.0',
    // Build and test.
    '@swc/jest',
    '@types/damerau-levenshtein@^1',
    '@types/jest@^30',
    'bullmq@^5',
    'cdk8s-cli',
    'cloudevents@^10',
    'dependency-cruiser@^17',
    'fast-check@^4',
    'jest@^30',
    'playwright-core@^1',
    'pyright',
    'tsx',
  ],
  gitignore: ['/artifacts/', '__pycache__/', '*.generated.ts', '/examples/*/dist/', '/examples/*/package-lock.json'],
});

project.package.addField('version', '0.3.0');
project.package.addField('optionalDependencies', { esbuild: '0.28.2' });
project.package.addField('files', [
  'dist',
  '!dist/pod',
  // For editors and unit tests of Python handlers.
  'dist/pod/python',
  '.jsii',
  'API.md',
  'CHANGELOG.md',
  'docs',
  // The manual links to them.
  'examples',
  '!examples/.*',
  '!examples/**/node_modules',
  '!examples/*/{dist,package-lock.json}',
]);
project.npmrc.addConfig('omit-lockfile-registry-resolved', 'true');

const subpaths = { handler: 'dist/runtime/shared/handler', runner: 'dist/runner/index', testing: 'dist/testing/index' };
project.package.addField('exports', {
  '.': { types: './dist/index.d.ts', default: './dist/index.js' },
  ...Object.fromEntries(
    Object.entries(subpaths).map(([name, file]) => [`./${name}`, { types: `./${file}.d.ts`, default: `./${file}.js` }]),
  ),
  './package.json': './package.json',
  './.jsii': './.jsii',
});
// The tsconfig that `cdk8s init` writes does not read `exports`.
project.package.addField('typesVersions', {
  '*': Object.fromEntries(Object.entries(subpaths).map(([name, file]) => [name, [`${file}.d.ts`]])),
});

new JsonFile(project, 'tsconfig.bundled.json', {
  obj: {
    compilerOptions: {
      target: 'es2022',
      lib: ['es2023'],
      module: 'preserve',
      types: ['node'],
      strict: true,
      noImplicitOverride: true,
      noImplicitReturns: true,
      noUnusedLocals: true,
      noUnusedParameters: true,
      skipLibCheck: true,
      declaration: true,
      emitDeclarationOnly: true,
      stripInternal: true,
      rootDir: 'src',
      outDir: 'dist',
    },
    include: BUNDLED_FOLDERS.map((folder) => `src/${folder}`),
    exclude: [CONSOLE_PAGE],
  },
});

new JsonFile(project, `${CONSOLE_PAGE}/tsconfig.json`, {
  obj: {
    extends: '../../../tsconfig.bundled.json',
    compilerOptions: {
      lib: ['es2023', 'dom'],
      jsx: 'react-jsx',
      jsxImportSource: 'preact',
      noEmit: true,
      emitDeclarationOnly: false,
      declaration: false,
    },
    include: ['.'],
    exclude: [],
  },
});

configureTasks(project);
configureLint(project);
project.synth();
