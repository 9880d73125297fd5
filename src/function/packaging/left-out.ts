import ignore, { Ignore } from 'ignore';

/** Files that usually hold credentials. A ConfigMap is no secret, and neither is a repository of manifests. */
const CREDENTIALS = [
  '.env*',
  '*.env',
  '*.env.*',
  '*.key',
  '*.p12',
  '*.pfx',
  '*.jks',
  'id_rsa*',
  'id_ecdsa*',
  'id_ed25519*',
  '*.tfstate',
  '*.tfstate.*',
  '*.tfvars',
  'credentials',
  '!credentials/',
  'credentials.json',
  'client_secret*.json',
  'secrets.json',
  'secrets.y*ml',
  'secrets.toml',
  'local.settings.json',
  'kubeconfig',
  '*.kubeconfig',
  'pip.conf',
  'pip.ini',
  // Source files such as config.env.ts are code.
  '!*.env.[jt]s',
  '!*.env.py',
];

const CLUTTER = [
  '.*',
  'node_modules',
  '__pycache__',
  '*.pyc',
  '*.k8s.yaml',
  '*.tsbuildinfo',
  '*~',
  'Thumbs.db',
  'package-lock.json',
  'yarn.lock',
  'pnpm-lock.yaml',
  'poetry.lock',
  'uv.lock',
  '*.test.*',
  '*.spec.[jt]s',
  '__tests__',
  '__snapshots__',
  'test_*.py',
  '*_test.py',
];

const PRIVATE_KEY = /-----BEGIN [A-Z ]*PRIVATE KEY( BLOCK)?-----(\\r|\\n|\s)+(Proc-Type:|[A-Za-z0-9+/]{32})/;

/** Decides which files are shipped. Paths are relative to the asset, with `/` between folders and after a folder's name. */
export class FileRules {
  private readonly all: Ignore;
  private readonly credentials: Ignore;
  private readonly own: Ignore;

  constructor(exclude: readonly string[]) {
    this.all = ignore().add([...CREDENTIALS, ...CLUTTER, ...exclude]);
    this.credentials = ignore().add(CREDENTIALS);
    this.own = ignore().add([...exclude]);
  }

  public leavesOut(path: string): boolean {
    return this.all.ignores(path);
  }

  /** What is wrong with shipping a file, unless it was asked for by name. */
  public objection(path: string, content: Buffer): string | undefined {
    const inner = path.replace(/^(\.\.\/)+/, '');
    if (this.own.test(inner).unignored) return undefined;
    if (PRIVATE_KEY.test(content.toString('latin1'))) return 'holds a private key';
    return this.credentials.ignores(inner) ? 'is named like a file of credentials' : undefined;
  }
}
