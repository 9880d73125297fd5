import { once } from 'node:events';
import { readMessage } from '../support/client';
import { type Program, usePod } from '../support/pod';

export function streams(program: Program): void {
  const pod = usePod(program);
  afterEach(() => pod().internal.metric('cdk8s_fn_calls_in_flight{function="probe"} 0'));

  test.each([
    ['stream', 200, 'text/plain; charset=utf-8'],
    ['streamed-response', 201, 'text/event-stream'],
  ])('%s sends each piece as it is made', async (action, status, type) => {
    const response = await pod().internal.begin({ action, id: action });
    await once(response, 'readable');
    expect([response.statusCode, response.headers['content-type'], String(response.read())]).toEqual([
      status,
      type,
      'first',
    ]);
    pod().open(action);
    expect((await readMessage(response)).text).toBe('second');
  });

  test.each([
    [['', 'a', '', 'é'], 200, 'text/plain; charset=utf-8', '61c3a9'],
    [[[0, 255], 'a'], 200, 'application/octet-stream', '00ff61'],
    [[], 204, undefined, ''],
  ])('sends the pieces %j', async (json, status, type, hex) => {
    const answer = await pod().internal.call({ action: 'pieces', json });
    expect([answer.status, answer.headers['content-type'], answer.bytes.toString('hex')]).toEqual([status, type, hex]);
  });

  test.each([
    ['fail', /secret detail/],
    [{}, /must yield strings or bytes/],
  ])('starting with %j gives 500', async (piece, cause) => {
    const { status, json } = await pod().internal.call({ action: 'pieces', json: [piece] });
    expect(status).toBe(500);
    expect((await pod().logged({ callId: json.callId })).error.message).toMatch(cause);
  });

  test('a later failure breaks the response off, so that it cannot pass for complete', async () => {
    await expect(pod().internal.call({ action: 'pieces', id: 'later', json: ['a', 'fail'] })).rejects.toThrow(
      'aborted',
    );
    expect((await pod().logged({ callId: 'later' })).error.message).toBe('secret detail');
  });

  test('a generator is closed when its reader hangs up', async () => {
    (await pod().internal.begin({ action: 'endless', id: 'reader' })).destroy();
    expect(await pod().logged({ callId: 'reader' })).toMatchObject({ message: 'cleaned up' });
  });

  test('HEAD closes a generator unread', async () => {
    expect(await pod().internal.call({ action: 'endless', id: 'head', method: 'HEAD' })).toMatchObject({
      status: 200,
      text: '',
    });
    await pod().logged({ message: 'cleaned up', callId: 'head' });
  });
}
