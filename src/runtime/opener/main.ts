// Waits until one version of a rollout's job has succeeded, or one of the functions has rolled out. Then opens a gate.
import { setTimeout as sleep } from 'node:timers/promises';
import { jobObstacle, rolloutObstacle } from './obstacles';
import { GATE_MANAGER, OPENER_VARIABLE, type OpenerConfig, openingPatch } from '../../contract/rollout-gate';
import { jsonEnv } from '../shared/environment';
import { exit, fail } from '../shared/exit';
import { callKube, ownNamespace } from '../shared/kube-api';
import { log } from '../shared/log';

const POLL_MS = 1000;
/** How long kube-proxy may take, by default, to stop routing to the old pods. */
const ROUTING_MS = 1000;

async function main(): Promise<void> {
  const config = jsonEnv<OpenerConfig>(OPENER_VARIABLE);
  const { gate } = config;
  const waiting = new Set('workloads' in config ? config.workloads : []);
  const tryToOpen = async (): Promise<string | undefined> => {
    const obstacle = await ('job' in config ? jobObstacle(config.job) : rolloutObstacle(waiting));
    if (obstacle === undefined) await open(config);
    return obstacle;
  };
  let said: string | undefined;
  for (; ; await sleep(POLL_MS)) {
    const obstacle = await tryToOpen().catch(({ message }: Error) => `the Kubernetes API: ${message}`);
    if (obstacle === undefined) break;
    if (obstacle !== said) log.info('New pods are held back', { gate, reason: obstacle });
    said = obstacle;
  }
  log.info('The new pods may start', { gate });
  exit(0);
}

async function open(config: OpenerConfig): Promise<void> {
  const followsRollout = 'workloads' in config;
  if (followsRollout) await sleep(ROUTING_MS);
  const path = `/api/v1/namespaces/${ownNamespace()}/configmaps/${config.gate}`;
  const { data } = await callKube<{ data?: Record<string, string> }>(path);
  // After a return to an earlier version, that one's old key would let its job start too soon.
  const patch = openingPatch(data, config.keys, new Date(), followsRollout ? 0 : undefined);
  if (patch) await callKube(path, { method: 'PATCH', body: patch, manager: GATE_MANAGER });
}

// PID 1 ignores a signal that it does not handle.
process.on('SIGTERM', () => fail('Received SIGTERM before the gate was open'));
main().catch((error) => fail('The opener could not start', error));
