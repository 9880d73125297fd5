import { eventsInBatch, toBatchMessage } from '../../src/runtime/shared/batch';
import { CloudEvent, parseEvent } from '../../src/runtime/shared/cloud-event';
import { Refusal } from '../../src/runtime/shared/refusal';

const ATTRIBUTES = { specversion: '1.0', id: '1', type: 'entry', source: '/shop' };
const HEAD = JSON.stringify(ATTRIBUTES).slice(0, -1);

const read = (text: string | Buffer): (CloudEvent | Refusal)[] => eventsInBatch(Buffer.from(text));
const eventOf = (body: string | Buffer, datacontenttype?: string): CloudEvent => ({
  attributes: { ...ATTRIBUTES, subject: 'Zoë', ...(datacontenttype && { datacontenttype }) },
  body: Buffer.from(body),
});

test('a batch gives back the bytes of each kind of data', () => {
  const events = [
    eventOf('{ "n": 12345678901234567890, "data": "],\\"é\\\\" }', 'application/json'),
    eventOf('"a string"'),
    eventOf('line\n"two" €', 'text/plain; charset=utf-8'),
    eventOf(Buffer.from([0, 255, 34]), 'application/octet-stream'),
    eventOf(''),
  ];

  const { headers, body } = toBatchMessage(events);

  expect(headers).toEqual({ 'content-type': 'application/cloudevents-batch+json' });
  expect(eventsInBatch(body)).toEqual(events);
});

test('data that only claims to be JSON cannot add an event to a batch, or break it', () => {
  const { body } = toBatchMessage([eventOf(`1},${HEAD},"data":2`, 'application/json'), eventOf('3')]);

  expect(JSON.parse(body.toString())).toHaveLength(2);
  expect(eventsInBatch(body)).toEqual([expect.objectContaining({ status: 400 }), eventOf('3')]);
});

test.each([
  `${HEAD},"data" : [1, {"data": 2}] }`,
  `{"data":1.10,${HEAD.slice(1)}}`,
  `${HEAD},"data":1,"d\\u0061ta":"last"}`,
  `${HEAD},"data":null,"tries":3}`,
])('an event of a batch is read as it is by itself: %s', (text) => {
  expect(read(`\uFEFF [ ${text} ,\n${text}]\n`)).toEqual([parseEvent(text), parseEvent(text)]);
});

test('a malformed or huge event is refused alone', () => {
  const huge = `${HEAD},"data":"${'x'.repeat(3_000_000)}"}`;

  const events = read(`[null,{"id":"1"},${HEAD},"Bad":1},[],${huge},${HEAD}}]`);

  expect(events.map((event) => (event instanceof Refusal ? event.status : 'read'))).toEqual([
    400,
    400,
    400,
    400,
    413,
    'read',
  ]);
});

test.each([
  '',
  '{}',
  '[',
  `[${HEAD}}`,
  `[${HEAD}},]`,
  `[${HEAD}}]x`,
  `[${HEAD},"data":{a}}]`,
  '["',
  '[{"\\x":1}]',
  '[1}',
  Buffer.from([91, 255, 93]),
])('a body that is no JSON array is refused whole: %s', (text) =>
  expect(() => read(text)).toThrow(expect.objectContaining({ status: 400 })),
);

test('a batch holds from 0 to 1,000 events', () => {
  const batchOf = (count: number): Buffer => toBatchMessage(Array(count).fill(eventOf('1'))).body;

  expect(eventsInBatch(batchOf(0))).toEqual([]);
  expect(eventsInBatch(batchOf(1000))).toHaveLength(1000);
  expect(() => eventsInBatch(batchOf(1001))).toThrow(expect.objectContaining({ status: 413 }));
});
