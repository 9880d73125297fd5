// Runs beside a user's image under `Scaling.onDemand`, and takes the pod's calls.
import { Relay } from './relay';
import { POD_ADDRESS_VARIABLE, RELAY_VARIABLE, type RelayConfig } from '../../contract/waker';
import { jsonEnv, requiredEnv } from '../shared/environment';
import { exit, fail } from '../shared/exit';

async function main(): Promise<void> {
  const relay = new Relay(jsonEnv<RelayConfig>(RELAY_VARIABLE), requiredEnv(POD_ADDRESS_VARIABLE));
  process.on('SIGTERM', () => void relay.stop().then(() => exit(0)));
  await relay.start();
}

process.stdout.on('error', () => {});
main().catch((error) => fail('The relay could not start', error));
