import { scheduledJob } from './jobs';
import type { Program } from '../support/pod';

const CODE = {
  'ends.cjs': `const { existsSync } = require('node:fs');
    const until = async (test) => { while (!test()) await new Promise((resolve) => setTimeout(resolve, 5)); };
    const gate = () => (console.log('waiting'), until(() => existsSync(process.env.TMPDIR + '/gate')));
    exports.handler = async (_, { signal }) => {
      const { ACTION } = process.env;
      if (ACTION === 'done') return void process.on('cdk8s-fn:shutdown', gate);
      if (ACTION === 'stray') return void Promise.reject(new Error('stray'));
      if (ACTION === 'exit code') return void (process.exitCode = 3);
      if (ACTION === 'exits') process.on('SIGTERM', () => process.exit(0));
      console.log('waiting');
      await until(() => signal.aborted);
    };`,
  'ends.py': `import asyncio, os, sys, threading
from cdk8s_fn import on_shutdown
async def gate():
    print("waiting")
    while not os.path.exists(os.environ["TMPDIR"] + "/gate"):
        await asyncio.sleep(0.005)
def handler(event, context):
    action = os.environ["ACTION"]
    if action == "done":
        on_shutdown(gate)
    elif action == "stray":
        thread = threading.Thread(target=lambda: 1 / 0)
        thread.start()
        thread.join()
    elif action == "exit code":
        sys.exit(3)
    else:
        print("waiting")
        context.signal.wait()
        if action == "exits":
            sys.exit(0)`,
};

export function jobEnds(program: Program): void {
  const entry = program.folder === 'node' ? 'ends.cjs' : 'ends.py';
  const start = (action: string) => scheduledJob(program, action, undefined, { code: CODE, config: { entry } });

  test.each(['returns', 'exits'])('a job that %s after SIGTERM has failed', async (action) => {
    const pod = start(action);
    await pod.logged({ message: 'waiting' });
    pod.kill('SIGTERM');
    expect([await pod.exited, pod.lines.at(-1)!.error.message]).toEqual([1, expect.stringContaining('told to stop')]);
  });

  test('a job whose handler had returned before SIGTERM has succeeded', async () => {
    const pod = start('done');
    await pod.logged({ message: 'waiting' });
    pod.kill('SIGTERM');
    pod.open('gate');
    expect(await pod.exited).toBe(0);
  });

  test.each(['stray', 'exit code'])('%s: a failure beside the handler fails the job', async (action) => {
    expect(await start(action).exited).toBe(1);
  });
}
