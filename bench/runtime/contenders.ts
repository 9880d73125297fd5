import { join, resolve } from 'node:path';
import { PodProgram } from '../../src/contract/pod-layout';
import { type RuntimeConfig, RuntimeEnv } from '../../src/contract/runtime-config';
import { NpmPeers } from '../npm-peers';

export const PEERS = new NpmPeers('runtime', {
  'faas-js-runtime': '3.0.2',
  '@google-cloud/functions-framework': '5.0.5',
});

export interface Contender {
  readonly name: string;
  readonly command: readonly string[];
  readonly env?: Readonly<Record<string, string>>;
  /** More headers for each request. */
  readonly headers?: Readonly<Record<string, string>>;
  /** The variable that takes the port to load. */
  readonly portVariable: string;
}

const PROGRAMS = join(__dirname, 'programs');
const POD = resolve(__dirname, '../../dist/pod');

// The flags and limits that a `Function` has by default.
const NODE = [process.execPath, '--enable-source-maps', '--preserve-symlinks', '--preserve-symlinks-main'];
const PYTHON = ['python3', '-u', '-B'];
const DEFAULTS = { timeoutMs: 30_000, maxBodyBytes: 6 * 1024 * 1024, drainDelayMs: 5000 };

function peer(name: string, ...command: string[]): Contender {
  return { name, command, portVariable: 'PORT', env: { NODE_ENV: 'production' } };
}

export function ours(name: string, language: 'node' | 'python', handler: string, portVariable: string): Contender {
  const { folder, main } = PodProgram[language];
  const config: RuntimeConfig = {
    ...DEFAULTS,
    ...(language === 'node'
      ? { entry: 'cdk8s-fn.cjs', maxConcurrency: 1000 }
      : { entry: 'greet.py', maxConcurrency: 100 }),
    name: 'greet',
    handler,
    routes: [{ trigger: 'api', path: '/', methods: ['POST'] }],
  };
  const env = {
    [RuntimeEnv.CONFIG]: JSON.stringify(config),
    [RuntimeEnv.CODE_DIR]: PROGRAMS,
    [RuntimeEnv.HOST]: '127.0.0.1',
    [RuntimeEnv.PORT]: '0',
    [RuntimeEnv.PUBLIC_PORT]: '0',
  };
  return { name, command: [...(language === 'node' ? NODE : PYTHON), join(POD, folder, main)], env, portVariable };
}

export const NODE_RUNTIMES = [
  ours('cdk8s-fn, internal port', 'node', 'handler', RuntimeEnv.PORT),
  ours('cdk8s-fn, public route', 'node', 'handler', RuntimeEnv.PUBLIC_PORT),
];
export const FAAS_JS = {
  ...peer(
    'faas-js-runtime',
    process.execPath,
    PEERS.path('faas-js-runtime/bin/cli.js'),
    join(PROGRAMS, 'faas-js-runtime.cjs'),
  ),
  portVariable: 'FUNC_PORT',
};
export const FUNCTIONS_FRAMEWORK = peer(
  'functions-framework',
  process.execPath,
  PEERS.path('@google-cloud/functions-framework/build/src/main.js'),
  '--target=handler',
  `--source=${join(PROGRAMS, 'functions-framework.cjs')}`,
);
export const BARE_NODE = peer('bare node:http', process.execPath, join(PROGRAMS, 'bare-node.cjs'));

export const PYTHON_RUNTIMES = [
  ours('cdk8s-fn, async def, internal port', 'python', 'async_handler', RuntimeEnv.PORT),
  ours('cdk8s-fn, async def, public route', 'python', 'async_handler', RuntimeEnv.PUBLIC_PORT),
  ours('cdk8s-fn, def, internal port', 'python', 'handler', RuntimeEnv.PORT),
];

export const BARE_ASYNCIO = peer('bare asyncio', ...PYTHON, join(PROGRAMS, 'bare_asyncio.py'));
