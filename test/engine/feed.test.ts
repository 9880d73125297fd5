import { setImmediate } from 'node:timers/promises';
import fc from 'fast-check';
import type { QueueConfig } from '../../src/contract/dispatcher';
import { Feed } from '../../src/engine/feed';
import type { Entry, Input, InputRecord, Ports, Sink } from '../../src/engine/ports';
import { storeRecords, withinLimits } from '../../src/engine/records';
import { decodeRecords, encodeRecords } from '../../src/engine/records-message';
import { Refusal } from '../../src/runtime/shared/refusal';

const record = (id: number, bytes = 1): InputRecord => ({
  event: { attributes: { id: String(id), source: '/log' }, body: Buffer.alloc(bytes) },
});
const idsOf = (records: readonly Pick<InputRecord, 'event'>[]) =>
  records.map(({ event }) => Number(event.attributes.id));

/** Its pauses take no time. Those of the lag never end. */
function hostOf() {
  const pauses: number[] = [];
  const warn = jest.fn();
  const sleep = (ms: number, signal?: AbortSignal): Promise<void> =>
    ms === 5000 ? new Promise(() => {}) : (pauses.push(ms), setImmediate(undefined, { signal }));
  const ports = { clock: { now: () => 0, spread: (ms: number) => ms, sleep }, observer: { warn } };
  return { pauses, warn, ports: ports as unknown as Ports };
}

const IDLE = { connect: async () => {}, lag: async () => 0, close: async () => {} };

test('whichever steps fail, every record is stored in order before it is acknowledged', () =>
  fc.assert(
    fc.asyncProperty(fc.array(fc.boolean(), { maxLength: 60 }), async (failures) => {
      const stopper = new AbortController();
      const stored = new Set<number>();
      const mistakes: string[] = [];
      const mayFail = async () => (failures.shift() ? Promise.reject(new Error('broken')) : undefined);
      let [acknowledged, position, isOpen] = [0, 0, false];
      const input: Input = {
        ...IDLE,
        connect: async () => {
          if (isOpen) mistakes.push('connected twice');
          [isOpen, position] = [true, acknowledged];
          await mayFail();
        },
        read: async () => {
          await mayFail();
          const records = [record(position++), record(position++)];
          const acknowledge = async () => {
            if (!idsOf(records).every((id) => stored.has(id))) mistakes.push('acknowledged too soon');
            await mayFail();
            if ((acknowledged = position) === 10) stopper.abort();
          };
          return { records, acknowledge };
        },
        close: async () => ((isOpen = false), mayFail()),
      };
      const sink: Sink = async (records) => {
        for (const id of idsOf(records)) await mayFail().then(() => stored.add(id));
      };
      await new Feed('t', input, sink, hostOf().ports).run(stopper.signal);
      expect({ stored: [...stored], mistakes, isOpen }).toEqual({
        stored: [...Array(10).keys()],
        mistakes: [],
        isOpen: false,
      });
    }),
    { seed: 1 },
  ));

test('a source that stays down is tried ever more slowly, and its cause is told once', async () => {
  const { pauses, warn, ports } = hostOf();
  const stopper = new AbortController();
  const connect = async () => {
    if (pauses.length === 8) stopper.abort();
    throw new AggregateError([new Error('refused')]);
  };
  const feed = new Feed('t', { ...IDLE, connect, read: jest.fn() }, jest.fn(), ports);
  await feed.run(stopper.signal);
  expect(pauses.slice(0, 8)).toEqual([250, 500, 1000, 2000, 4000, 8000, 10_000, 10_000]);
  expect(warn.mock.calls).toEqual([['Cannot read the source of "t"', { reason: 'refused' }]]);
  expect(feed.state).toEqual({ problem: 'refused' });
});

test('a stop while the store is full acknowledges nothing, and reads nothing more', async () => {
  const stopper = new AbortController();
  const acknowledge = jest.fn();
  const read = jest.fn(async () => ({ records: [record(0)], acknowledge }));
  let tries = 0;
  const sink = async () => {
    if (++tries === 20) stopper.abort();
    throw new Refusal(507, 'No room.');
  };
  await new Feed('t', { ...IDLE, read }, sink, hostOf().ports).run(stopper.signal);
  expect([read.mock.calls.length, acknowledge.mock.calls.length]).toEqual([1, 0]);
});

test('a batch that is withdrawn while it waits is neither stored nor acknowledged, and reading goes on', async () => {
  const [stopper, assignment] = [new AbortController(), new AbortController()];
  const acknowledge = jest.fn();
  const batches = [
    { records: [record(0)], withdrawn: assignment.signal, acknowledge },
    { records: [record(1)], acknowledge: async () => stopper.abort() },
  ];
  const stored: number[] = [];
  const sink: Sink = async (records) => {
    if (assignment.signal.aborted) return void stored.push(...idsOf(records));
    assignment.abort();
    throw new Error('unreachable');
  };
  await new Feed('t', { ...IDLE, read: async () => batches.shift()! }, sink, hostOf().ports).run(stopper.signal);
  expect(stored).toEqual([1]);
  expect(acknowledge).not.toHaveBeenCalled();
});

test.each([
  [404, 5, ['connect', 'acknowledge', 'close']],
  [404, 50, ['connect', 'close while refused', 'connect', 'acknowledge', 'close']],
  [507, 50, ['connect', 'acknowledge', 'close']],
])('only a queue that stays unknown makes it let go of its source: %i, %i times', async (status, times, expected) => {
  const stopper = new AbortController();
  const steps: string[] = [];
  let tries = 0;
  const note = async (step: string) => void steps.push(tries > 0 && tries <= times ? `${step} while refused` : step);
  const read = async () => ({ records: [record(0)], acknowledge: () => (stopper.abort(), note('acknowledge')) });
  const sink = async () => {
    if (++tries <= times) throw new Refusal(status, 'Refused.');
  };
  const input = { ...IDLE, read, connect: () => note('connect'), close: () => note('close') };
  await new Feed('t', input, sink, hostOf().ports).run(stopper.signal);
  expect(steps).toEqual(expected);
});

test('when the store fills between the events and the dead letters of a batch, neither is stored again', async () => {
  const stopper = new AbortController();
  const stored: string[] = [];
  let writes = 0;
  const add = async (entries: Entry[]) => {
    if (++writes === 2) throw new Refusal(507, 'No room.');
    stored.push(...entries.map(({ shelf, event }) => `${shelf} ${event.attributes.id}`));
  };
  const ports = { ...hostOf().ports, store: { add } } as unknown as Ports;
  const sink: Sink = (part) => storeRecords(ports, { name: 't', delivery: {} } as QueueConfig, part);
  const records = [record(0), { ...record(1), problem: 'it is bad' }, record(2)];
  const read = async () => ({ records, acknowledge: async () => stopper.abort() });
  await new Feed('t', { ...IDLE, read }, sink, ports).run(stopper.signal);
  expect(stored).toEqual(['dead 1', 'due 0', 'due 2']);
});

test('the dead letter of a record with a long key names the key', () => {
  const event = { attributes: { id: '0', key: 'k'.repeat(9000) }, body: Buffer.alloc(0) };
  expect(withinLimits({ event }).problem).toContain('its key or headers are too large');
});

test('a large batch is stored in parts, with its changes in the last, also after a stop', async () => {
  const stopper = new AbortController();
  const records = [...Array.from({ length: 1001 }, (_, id) => record(id)), record(0, 2 ** 20), record(0, 2 ** 20)];
  const changes = new Map([['cursor', Buffer.of(1)]]);
  const acknowledge = jest.fn();
  const parts: unknown[] = [];
  const sink: Sink = async (part, given) => (stopper.abort(), void parts.push([part.length, given]));
  const read = async () => ({ records, changes, acknowledge });
  await new Feed('t', { ...IDLE, read }, sink, hostOf().ports).run(stopper.signal);
  expect(parts).toEqual([
    [1000, undefined],
    [2, undefined],
    [1, changes],
  ]);
  expect(acknowledge).toHaveBeenCalledTimes(1);
});

test.each([
  [{}, ['dead 1', 'due 0', 'due 2']],
  [{ discardFailed: true }, ['due 0', 'due 2']],
])("with %j, a record that someone else's server finds too large blocks no other", async (delivery, expected) => {
  const stored: Entry[] = [];
  const add = async (entries: Entry[]) => {
    if (entries.some(({ event }) => event.body.length > 100)) throw new Refusal(413, 'Too large.');
    stored.push(...entries);
  };
  const ports = { ...hostOf().ports, store: { add } } as unknown as Ports;
  await storeRecords(ports, { name: 't', delivery } as QueueConfig, [record(0), record(1, 101), record(2, 100)]);
  expect(stored.map(({ shelf, event }) => `${shelf} ${event.attributes.id}`)).toEqual(expected);
  const { warn } = ports.observer;
  expect(warn).toHaveBeenCalledWith(
    expect.anything(),
    expect.objectContaining({ reason: expect.stringMatching(/1 of \/log/) }),
  );
});

test('records and changes reach the dispatcher byte for byte, and a cut message is refused', () => {
  const bytes = fc.uint8Array().map((array) => Buffer.from(array));
  const event = fc.record({ attributes: fc.record({ id: fc.string({ unit: 'binary' }) }), body: bytes });
  const records = fc.array(fc.record({ event, problem: fc.option(fc.string(), { nil: undefined }) }));
  const changes = fc.array(fc.tuple(fc.string(), fc.option(bytes))).map((entries) => new Map(entries));
  fc.assert(
    fc.property(fc.record({ records, changes }), (message) => {
      const encoded = encodeRecords(message);
      expect(decodeRecords(encoded)).toEqual(message);
      // With no bytes after its first line, it is that line which is cut.
      const isOneLine = encoded.indexOf('\n') === encoded.length - 1;
      expect(() => decodeRecords(encoded.subarray(0, -1))).toThrow(
        isOneLine ? 'JSON' : 'not as long as its first line',
      );
    }),
    { seed: 1 },
  );
});
