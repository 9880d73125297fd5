// The waker of a chart's functions under `Scaling.onDemand`.
import { readdirSync, readFileSync } from 'node:fs';
import { Waker } from './waker';
import { POD_NAME_VARIABLE, WAKER_VARIABLE, type WakerConfig, type WokenFunction } from '../../contract/waker';
import { jsonEnv, requiredEnv } from '../shared/environment';
import { exit, fail } from '../shared/exit';
import { ownNamespace } from '../shared/kube-api';

async function main(): Promise<void> {
  const config = jsonEnv<WakerConfig>(WAKER_VARIABLE);
  // The kubelet keeps folders of its own there, whose names start with dots.
  const functions = readdirSync(config.functionsDir)
    .filter((name) => !name.startsWith('.'))
    .map((name): WokenFunction => JSON.parse(readFileSync(`${config.functionsDir}/${name}`, 'utf8')));
  const identity = { namespace: ownNamespace(), waker: config.name, pod: requiredEnv(POD_NAME_VARIABLE) };
  const waker = new Waker(config, functions, identity);
  process.on('SIGTERM', () => void waker.stop().then(() => exit(0)));
  await waker.start();
}

process.stdout.on('error', () => {});
main().catch((error) => fail('The waker could not start', error));
