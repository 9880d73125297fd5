import { scheduledJob } from './jobs';
import { EVENT_HEADERS } from '../support/client';
import { type Program, usePod } from '../support/pod';

const HINT = /with the status \d+, which is data .*return (new )?Response\(.*To send it as data, wrap it/;

export function mistakenResults(program: Program): void {
  const pod = usePod(program);
  const replying = usePod(program, { config: { replyType: 'seen' } });
  const statusesOf = async (json: object, id?: string) => [
    (await pod().internal.call({ action: 'data', json, id })).status,
    (await replying().internal.call({ action: 'data', json, headers: EVENT_HEADERS })).status,
    (await pod().internal.call({ action: 'data', json, headers: EVENT_HEADERS })).status,
  ];

  test.each([
    { statusCode: 500 },
    { statusCode: '500' },
    { statusCode: 302, headers: { location: '/' } },
    { statusCode: 404, body: 'no', requestId: 1 },
    { status: 422, error: 'no' },
    { status_code: 503, message: 'no' },
  ])('%j fails a request, a reply and an event, with the hint', async (json) => {
    const id = Buffer.from(JSON.stringify(json)).toString('hex');
    expect(await statusesOf(json, id)).toEqual([500, 500, 500]);
    expect((await pod().logged({ callId: id })).error.message).toMatch(HINT);
  });

  test("another platform's success fails only where it would be sent in its wrapping", async () => {
    expect(await statusesOf({ statusCode: 200, body: '{}' })).toEqual([500, 500, 202]);
  });

  test.each([
    { url: '/', statusCode: 500 },
    { url: '/', status: 404, body: 'gone' },
    { result: { statusCode: 500 } },
    { status: 'failed', message: 'no' },
    { status: 7, body: 'text' },
    { status: 200, message: 'ok' },
    { status: true },
  ])('%j is data', async (json) => {
    expect(await statusesOf(json)).toEqual([200, 200, 202]);
  });

  test('a job fails too', async () => {
    const job = scheduledJob(program, 'data', { statusCode: 500 });
    expect([await job.exited, job.lines[0].error.message]).toEqual([1, expect.stringMatching(HINT)]);
  });
}
