// Runs the program of a job to its end. It finds its event where an image does.
import type { RuntimeConfig } from '../../../contract/runtime-config';
import type { JobHandler } from '../../shared/handler';
import { Launcher } from '../children/launcher';

export async function adaptJob(config: RuntimeConfig): Promise<JobHandler> {
  const launcher = await Launcher.open(config);
  return async (_event, { signal, traceparent }) => {
    const group = launcher.start({ env: { TRACEPARENT: traceparent } });
    signal.addEventListener('abort', () => group.kill('SIGTERM'));
    const { code, reason } = await group.ended;
    if (code !== 0) throw Object.assign(new Error(`The program ${reason}.`), { stack: undefined });
  };
}
