import { useCallee } from './support/callee';
import { TURN_TYPE } from '../../src/contract/workflow-turn';
import { BrokenCall } from '../../src/engine/ports';
import { exchange } from '../../src/runtime/dispatcher/http-client';

const pod = useCallee();

/** Sends a request on a connection that has served before, and that breaks once the request has arrived. */
async function sendAndBreak(contentType: string) {
  const send = () =>
    exchange(new URL(pod.url()), {
      method: 'POST',
      headers: { 'content-type': contentType },
      body: Buffer.from('{}'),
      timeoutMs: 5000,
    });
  await send();
  await new Promise(setImmediate);
  pod.received.length = 0;
  void pod.next().then((response) => response.destroy());
  return send();
}

test('an event is sent once more when its pooled connection breaks', async () => {
  expect(await sendAndBreak('application/json')).toMatchObject({ status: 204 });
  expect(pod.received).toHaveLength(2);
});

test("a workflow's turn is not, as its pod may have stored steps", async () => {
  await expect(sendAndBreak(TURN_TYPE)).rejects.toBeInstanceOf(BrokenCall);
  expect(pod.received).toHaveLength(1);
});
