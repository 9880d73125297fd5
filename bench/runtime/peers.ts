import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';

const PEERS = {
  'faas-js-runtime': '3.0.2',
  '@google-cloud/functions-framework': '5.0.5',
};

const FOLDER = resolve(__dirname, '../../.cache/runtime-peers');

export function peerPath(path: string): string {
  return join(FOLDER, 'node_modules', path);
}

/** Into a folder of their own, so that the project does not depend on them. */
export function installPeers(): void {
  const isInstalled = Object.entries(PEERS).every(([name, version]) => {
    const manifest = peerPath(`${name}/package.json`);
    return existsSync(manifest) && JSON.parse(readFileSync(manifest, 'utf8')).version === version;
  });
  if (isInstalled) return;
  mkdirSync(FOLDER, { recursive: true });
  writeFileSync(join(FOLDER, 'package.json'), JSON.stringify({ private: true, dependencies: PEERS }));
  execFileSync('npm', ['install', '--ignore-scripts', '--no-audit', '--no-fund', '--loglevel=error'], {
    cwd: FOLDER,
    stdio: 'inherit',
  });
}
