import { cdk8s, JsonFile, JsonPatch, Task } from 'projen';

const LINTED = ['src', 'test', 'examples', 'scripts', 'bench', 'projenrc', '.projenrc.ts'];
/** It imports packages that only the e2e tier installs, so that tier checks its types. */
const SHOP_FUNCTIONS = 'examples/shop/functions';
/** It runs in a browser, so it has a tsconfig.json of its own. */
export const CONSOLE_PAGE = 'src/console/page';

const ANY_ERROR = [
  'CallExpression[callee.property.name="toThrow"][arguments.length=0]:not([callee.object.property.name="not"])',
  'ExpressionStatement > AwaitExpression > CallExpression[callee.name="failureOf"]',
];

const SHARED = ['contract', 'rules'];
const CORE = [...SHARED, 'constructs/core'];
const POD = [...SHARED, 'runtime/shared'];

/** The folders of src/ that each folder may import, besides itself. */
const LAYERS: Record<string, string[]> = {
  contract: [],
  rules: ['contract'],
  'constructs/core': SHARED,
  'constructs/function': CORE,
  'constructs/cluster': [...CORE, 'constructs/function'],
  'constructs/monitoring': CORE,
  'constructs/jetstream': [...CORE, 'constructs/function'],
  'constructs/knative': CORE,
  'constructs/eventing': [...CORE, 'constructs/jetstream', 'constructs/knative'],
  'constructs/trigger': [...CORE, 'constructs/eventing', 'constructs/jetstream', 'constructs/knative'],
  'constructs/workflow': [...CORE, 'constructs/function', 'constructs/jetstream'],
  'runtime/shared': SHARED,
  engine: POD,
  'runtime/server': POD,
  'runtime/modules': [...POD, 'runtime/server'],
  'runtime/node': [...POD, 'runtime/server'],
  'runtime/dispatcher': [...POD, 'runtime/server', 'engine'],
  'runtime/connectors': [...POD, 'runtime/server', 'engine'],
  'runtime/proxy': [...POD, 'runtime/server'],
  'runtime/waker': [...POD, 'runtime/server', 'runtime/proxy'],
  'runtime/relay': [...POD, 'runtime/server', 'runtime/proxy', 'runtime/modules'],
  'runtime/caller': POD,
  'runtime/opener': POD,
  'runtime/copy-node': SHARED,
  'runtime/passwords': POD,
  topology: SHARED,
  kube: SHARED,
  images: [...SHARED, 'kube'],
  release: [...SHARED, 'topology', 'kube', 'images', 'local'],
  operate: [...SHARED, 'topology', 'kube', 'release', 'engine', 'runtime/shared'],
  runner: ['kube', 'images', 'release', 'operate'],
  local: [...SHARED, 'topology', 'engine', 'runtime'],
  testing: [...SHARED, 'topology', 'engine', 'runtime', 'local'],
  console: [...SHARED, 'topology', 'engine', 'operate', 'runner', 'local'],
  scaffold: SHARED,
  importers: [...SHARED, 'scaffold'],
  cli: [...SHARED, 'topology', 'kube', 'operate', 'runner', 'local', 'console', 'scaffold', 'importers'],
};

export function configureLint(project: cdk8s.ConstructLibraryCdk8s): void {
  const eslint = project.eslint!;
  new JsonFile(project, 'tsconfig.lint.json', {
    obj: {
      extends: './tsconfig.bundled.json',
      compilerOptions: {
        types: ['node', 'jest'],
        rootDir: '.',
        noEmit: true,
        emitDeclarationOnly: false,
        declaration: false,
      },
      include: LINTED,
      exclude: [SHOP_FUNCTIONS, CONSOLE_PAGE],
    },
  });
  const projects = ['./tsconfig.lint.json', './examples/shop/tsconfig.json', `./${CONSOLE_PAGE}/tsconfig.json`];
  eslint.file.patch(JsonPatch.replace('/parserOptions', { sourceType: 'module', project: projects }));
  // projen's default fixes what it finds, so it would rarely fail.
  project.removeTask('eslint');
  const task = project.addTask('eslint', {
    description: 'Lint source, tests, examples and scripts',
    env: { ESLINT_USE_FLAT_CONFIG: 'false', NODE_NO_WARNINGS: '1' },
    exec: `eslint --ext .ts,.tsx --max-warnings 0 ${LINTED.join(' ')}`,
    receiveArgs: true,
  });
  task.prependSpawn(addCycleCheck(project));
  eslint.addIgnorePattern('dist/');
  eslint.addIgnorePattern('*.generated.ts');
  eslint.addRules({
    '@typescript-eslint/no-explicit-any': 'error',
    '@typescript-eslint/no-unused-vars': ['error', { argsIgnorePattern: '^_', ignoreRestSiblings: true }],
    '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
    eqeqeq: ['error', 'smart'],
    'max-lines': ['error', { max: 400, skipComments: true, skipBlankLines: true }],
    'import/no-restricted-paths': [
      'error',
      {
        zones: Object.entries(LAYERS).map(([folder, allowed]) => ({
          target: `./src/${folder}`,
          from: './src',
          except: [folder, ...allowed].map((name) => `./${name}`),
        })),
      },
    ],
  });
  eslint.addOverride({
    files: [
      'src/{cli,console,images,importers,kube,local,operate,release,testing}/**',
      'scripts/**',
      'bench/**',
      'examples/**',
    ],
    rules: { 'import/no-extraneous-dependencies': 'off' },
  });
  eslint.addOverride({ files: [`${SHOP_FUNCTIONS}/**`], rules: { 'import/no-unresolved': 'off' } });
  eslint.addOverride({
    files: ['src/runtime/**', 'src/engine/**', 'src/contract/**'],
    rules: {
      'no-restricted-imports': [
        'error',
        { patterns: [{ regex: '^(?!node:|\\.)', message: 'Pods have no packages.' }] },
      ],
    },
  });
  eslint.addOverride({
    files: ['src/runtime/dispatcher/nats.ts'],
    rules: { 'no-restricted-imports': 'off', 'import/no-extraneous-dependencies': 'off' },
  });
  eslint.addOverride({
    files: ['src/runtime/modules/jwt/**', 'src/runtime/waker/tokens.ts', 'src/runtime/connectors/{inputs,shared}/**'],
    rules: { 'no-restricted-imports': 'off', 'import/no-extraneous-dependencies': 'off' },
  });
  eslint.addOverride({
    files: ['test/**', '**/*.test.ts'],
    rules: {
      '@typescript-eslint/explicit-function-return-type': 'off',
      '@typescript-eslint/no-explicit-any': 'off',
      'no-restricted-syntax': [
        'error',
        ...ANY_ERROR.map((selector) => ({ selector, message: 'Any error satisfies this. Say which one is expected.' })),
      ],
    },
  });
  eslint.addOverride({
    files: ['src/runner/index.ts'],
    rules: {
      'no-restricted-syntax': [
        'error',
        { selector: 'ExportAllDeclaration', message: 'List the names, so that none becomes public by accident.' },
      ],
    },
  });
}

/** ESLint's `import/no-cycle` skips every import of a type. */
function addCycleCheck(project: cdk8s.ConstructLibraryCdk8s): Task {
  new JsonFile(project, '.dependency-cruiser.json', {
    // Its schema refuses the key that projen marks a file with.
    marker: false,
    obj: {
      forbidden: [{ name: 'no-cycle', severity: 'error', from: {}, to: { circular: true } }],
      options: { tsPreCompilationDeps: true, exclude: '(^|/)(node_modules|dist)/', skipAnalysisNotInRules: true },
    },
  });
  return project.addTask('cycles', {
    description: 'Check that no files import each other in a cycle, types included',
    exec: `depcruise ${LINTED.join(' ')}`,
  });
}
