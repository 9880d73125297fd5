import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { batchEntryOf } from './batches';
import { TRACEPARENT } from './publishing';
import { MAX_BATCH_BYTES } from '../../../src/contract/batch';
import { DELAY_HEADER } from '../../../src/contract/runtime-config';
import { eventsInBatch } from '../../../src/runtime/shared/batch';
import type { CloudEvent } from '../../../src/runtime/shared/cloud-event';
import { type Message, readMessage } from '../support/client';
import { type Program, usePod } from '../support/pod';

const numbered = (count: number) => Array.from({ length: count }, (_, n) => ({ type: 'entry', id: `e${n}` }));
const partial = (...failed: [number, number][]) => failed.map(([index, status]) => ({ index, status, reason: 'why' }));

export function publishingMany(program: Program): void {
  const received: Message[] = [];
  /** Of the next requests: a status, or the failures of a partial answer. Any later one gets 202. */
  let answers: (number | object[])[] = [];
  const hub = createServer(
    (request, response) =>
      void readMessage(request).then((message) => {
        received.push(message);
        const answer = answers.shift() ?? 202;
        if (typeof answer === 'number') response.writeHead(answer).end(answer === 202 ? '' : 'why');
        else response.writeHead(207).end(JSON.stringify({ failed: answer }));
      }),
  );
  beforeAll(() => once(hub.listen(0, '127.0.0.1'), 'listening'));
  afterAll(() => hub.close().closeAllConnections());
  const pod = usePod(program, () => {
    const url = `http://127.0.0.1:${(hub.address() as AddressInfo).port}/`;
    return { config: { entry: batchEntryOf(program), publish: { hub: url, knative: url }, delays: ['hub'] } };
  });
  const publish = async (json: object, given: typeof answers = []) => {
    received.length = 0;
    answers = given;
    const headers = { traceparent: TRACEPARENT };
    return (await pod().internal.call({ action: 'publish', headers, json: { alias: 'hub', ...json } })).json;
  };
  const sent = () => received.map(({ bytes }) => eventsInBatch(bytes) as CloudEvent[]);
  const sentIds = () => sent().map((events) => events.map(({ attributes }) => attributes.id));

  test('a hub gets in one request what it would get one event at a time', async () => {
    const events = [
      {
        type: 'a',
        data: { sku: 'é' },
        subject: ' é\n',
        source: '/my till',
        extensions: { tries: 0, rush: false, none: null },
      },
      { type: 'b', data: 'line\n"é"' },
      { type: 'c', data: '\n'.repeat(300_000) },
      { type: 'd' },
    ];
    expect(await publish({ events })).toEqual({});
    const [[json, text, long, empty], ...more] = sent();
    expect(json.attributes).toEqual({
      specversion: '1.0',
      id: expect.stringMatching(/^[\da-f-]{36}$/),
      time: expect.stringMatching(/Z$/),
      type: 'a',
      source: '/my%20till',
      subject: '%20é%0A',
      datacontenttype: 'application/json',
      tries: '0',
      rush: 'false',
    });
    expect([json, text, long, empty].map(({ body }) => String(body))).toEqual([
      '{"sku":"é"}',
      'line\n"é"',
      events[2].data,
      '',
    ]);
    expect([text.attributes.datacontenttype, more, received[0].headers.traceparent]).toEqual([
      'text/plain; charset=utf-8',
      [],
      TRACEPARENT,
    ]);
  });

  test('requests are cut by count, by size and where the delay changes', async () => {
    await publish({ events: numbered(2001) });
    expect(sentIds().map((ids) => ids.length)).toEqual([1000, 1000, 1]);
    expect(sentIds().flat()).toEqual(numbered(2001).map(({ id }) => id));

    await publish({ events: numbered(7), bytes: 1_000_000 });
    expect(received.map(({ bytes }) => bytes.length <= MAX_BATCH_BYTES)).toEqual([true, true]);
    expect(
      sent()
        .flat()
        .map(({ body }) => body.equals(Buffer.alloc(1_000_000, 255))),
    ).toEqual(Array(7).fill(true));

    await publish({ events: numbered(4).map((event, n) => ({ ...event, delaySeconds: [0, 5, 5, 0][n] })) });
    expect(sentIds()).toEqual([['e0'], ['e1', 'e2'], ['e3']]);
    expect(received.map(({ headers }) => headers[DELAY_HEADER])).toEqual([undefined, '5', undefined]);
  });

  test('what may pass is sent again with the same ids, and the error lists only what was not stored', async () => {
    const error = await publish({ events: Array(4).fill({ type: 'a' }) }, [partial([0, 413], [2, 503], [3, 503]), 429]);
    const [[first, , ...rest], ...retries] = sentIds();
    expect(retries).toEqual([rest, rest]);
    expect(error).toEqual({
      name: 'PublishError',
      message: '"hub" did not accept 1 of 4 events. The first is at index 0: the answer was 413 why',
      failed: [{ index: 0, id: first, status: 413, reason: 'the answer was 413 why' }],
    });
  });

  test('no event overtakes one that a full store refused', async () => {
    const { failed } = await publish({ events: numbered(1001) }, [partial([999, 507])]);
    expect(received).toHaveLength(1);
    expect(failed).toEqual([
      { index: 999, id: 'e999', status: 507, reason: 'the answer was 507 why' },
      { index: 1000, id: 'e1000', reason: 'it was not sent, as an earlier event was not stored' },
    ]);
  });

  test('it gives up on a hub that stays down', async () => {
    const { failed } = await publish({ events: numbered(2) }, Array(9).fill(503));
    expect([received.length, failed.map(({ status }: { status: number }) => status)]).toEqual([4, [503, 503]]);
  });

  test('an event that fits in no request is refused unsent', async () => {
    const { failed } = await publish({ events: numbered(1), bytes: MAX_BATCH_BYTES });
    expect([received, failed]).toMatchObject([[], [{ index: 0, status: 413 }]]);
  });

  test('any other receiver gets single events in order, until one may have to be sent again', async () => {
    const { failed } = await publish({ alias: 'knative', events: numbered(5) }, [400, 202, 503]);
    expect(received.map(({ headers }) => headers['ce-id'])).toEqual(['e0', 'e1', 'e2']);
    expect(failed.map(({ id, status }: { id: string; status?: number }) => [id, status])).toEqual([
      ['e0', 400],
      ['e2', 503],
      ['e3', undefined],
      ['e4', undefined],
    ]);
  });

  test('nothing is sent for no events, or if one of them is malformed', async () => {
    expect([await publish({ events: [] }), received]).toEqual([{}, []]);
    expect(await publish({ events: [{ type: 'a' }, { type: 'a', sku: 1 }] })).toEqual({
      name: 'TypeError',
      message: expect.stringMatching(/^No event was sent, because of the one at index 1\. An event has no "sku"/),
    });
    expect(received).toEqual([]);
  });
}
