import { type Contender, postJson } from './load';
import { Code, Runtime, Workflow } from '../../src';
import { MAX_GET_WAIT_MS, type RunApi } from '../../src/contract/workflow-api';
import { type DispatcherProcess, manifestsOf, System } from '../../test/nats/support/system';

const CODE = `exports.handler = async ({ data: steps }, workflow) => {
  if (steps === 0) await workflow.sleep('night', 86400);
  let sum = 0;
  for (let index = 0; index < steps; index++) sum += await workflow.step('step-' + index, () => 1);
  return sum;
};`;

export interface Ours extends Contender {
  readonly system: System;
  readonly dispatcher: DispatcherProcess;
  /** Starts a run that sleeps for a day. */
  startSleeper(id: string): Promise<unknown>;
}

/** The default JetStream, which syncs each write: one server, one dispatcher and one pod. */
export async function startOurs(): Promise<Ours> {
  const props = { code: Code.fromInline(CODE), runtime: Runtime.NODE_24 };
  const system = new System(manifestsOf((chart) => new Workflow(chart, 'count', props)));
  await Promise.all([system.startServers(), system.startFunction('count')]);
  const dispatcher = await system.startDispatcher();
  const { port, pathname } = new URL(dispatcher.workflows.count);
  const call = <Path extends keyof RunApi>(
    path: Path,
    request: RunApi[Path]['request'],
  ): Promise<RunApi[Path]['answer']> => postJson<RunApi[Path]['answer']>(Number(port), pathname + path, request);
  return {
    name: 'cdk8s-fn',
    system,
    dispatcher,
    async run(id, steps) {
      await call('/start', { id, data: String(steps) });
      return JSON.parse((await call('/get', { id, waitMs: MAX_GET_WAIT_MS })).run?.result ?? 'null');
    },
    startSleeper: (id) => call('/start', { id, data: '0' }),
    stop: () => system.stop(),
  };
}
