export const INTERNAL_PORT = 8080;
export const PUBLIC_PORT = 8081;

/** Served on the internal port only. */
export const RuntimePath = {
  LIVE: '/_fn/live',
  READY: '/_fn/ready',
  METRICS: '/_fn/metrics',
} as const;

export const RUNTIME_DIR = '/var/cdk8s-fn/runtime';
export const CODE_DIR = '/var/cdk8s-fn/code';

/** The folder of a Python function's code that holds its vendored packages. */
export const PYTHON_PACKAGES_DIR = 'site-packages';

/** When the code folder holds this file, it holds nothing else, and the file is a gzipped `CodeArchive` in JSON. */
export const CODE_ARCHIVE_FILE = 'cdk8s-fn-code.json.gz';

/** Files by their relative path, with `/` between folders. */
export type CodeArchive = Readonly<Record<string, { readonly text: string } | { readonly base64: string }>>;

/**
 * The programs that run in pods. Each is every file of its folder in dist/pod/, mounted flat at `RUNTIME_DIR`.
 * `main` serves HTTP, or with the argument `job` handles one event and exits.
 */
export const PodProgram = {
  node: { folder: 'node', main: 'runtime.cjs' },
  python: { folder: 'python', main: 'fn_main.py' },
  caller: { folder: 'caller', main: 'caller.cjs' },
} as const;

/** The folder in dist/pod/ with the adapter for a `HandlerStyle`. Its files are mounted among the runtime's own. */
export function adapterFolder(language: 'node' | 'python', style: string): string {
  return `${PodProgram[language].folder}-${style}`;
}

export const NODE_ADAPTER_FILE = 'adapter.cjs';
