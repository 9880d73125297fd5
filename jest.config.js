const shared = {
  testEnvironment: 'node',
  transform: { '\\.[jt]s$': ['@swc/jest', { jsc: { target: 'es2022', transform: { useDefineForClassFields: false } } }] },
  // Packages that are ESM only are transformed, as jest cannot require them.
  transformIgnorePatterns: [
    '/node_modules/(?!(@kubernetes/client-node|openid-client|oauth4webapi|jose|@octokit/webhooks-methods|p-limit|yocto-queue)/)',
    '<rootDir>/dist/',
  ],
  // It exports nothing for `require`.
  moduleNameMapper: { '^@octokit/webhooks-methods$': '<rootDir>/node_modules/$0/dist-node/index.js' },
  modulePathIgnorePatterns: ['<rootDir>/.cache/'],
};

/** A tier that needs more than Node is a folder of test/, with an optional setup.ts and teardown.ts. */
function tier(name) {
  const hook = (file) => {
    const path = `${__dirname}/test/${name}/${file}.ts`;
    return require('node:fs').existsSync(path) ? path : undefined;
  };
  return {
    ...shared,
    displayName: name,
    testMatch: [`<rootDir>/test/${name}/**/*.test.ts`],
    globalSetup: hook('setup'),
    globalTeardown: hook('teardown'),
  };
}

const TIERS = ['python', 'languages', 'console', 'nats', 'sources', 'api', 'e2e', 'package'];

module.exports = {
  testTimeout: 60_000,
  // Tests mostly wait for processes, so no core is kept free. Each worker of the api tier has an API server.
  maxWorkers: Math.min(require('node:os').availableParallelism(), 4),
  projects: [
    {
      ...shared,
      displayName: 'unit',
      testMatch: ['<rootDir>/test/**/*.test.ts', '<rootDir>/examples/*/*.test.ts'],
      setupFilesAfterEnv: ['<rootDir>/test/support/example-folder.ts'],
      // The shop needs packages of its own, so the e2e tier runs its tests.
      testPathIgnorePatterns: ['/node_modules/', '<rootDir>/examples/shop/', ...TIERS.map((name) => `<rootDir>/test/${name}/`)],
    },
    ...TIERS.map(tier),
  ],
};
