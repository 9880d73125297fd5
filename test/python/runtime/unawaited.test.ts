import { PYTHON } from './program';
import { unawaitedSends } from '../../runtime/conformance/unawaited';
import { senderOf } from '../../runtime/support/callee';
import { Pod } from '../../runtime/support/pod';
import { useSink } from '../../runtime/support/sink';

describe('async def', () => unawaitedSends({ ...PYTHON, entry: 'async_probe.py' }));

describe('def', () => {
  const sink = useSink();
  afterAll(Pod.stopAll);

  test('a publish that fails in a thread which nothing joins fails the call', async () => {
    const pod = await new Pod(senderOf(PYTHON), { config: { publish: { full: sink.url('/status/503') } } }).ready();
    const { status } = await pod.internal.call({ action: 'thread', json: { verb: 'publish', alias: 'full' } });
    expect(status).toBe(500);
  });
});
