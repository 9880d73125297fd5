import { Duration, Size } from 'cdk8s';
import { Channel, ChannelClass, DeliveryOptions, FunctionProps, HandlerStyle, Source, Trigger } from '../../src';
import { BATCH_TYPE } from '../../src/contract/batch';
import type { BatchEvent, Handler, JobEvent, PublishError } from '../../src/runtime/shared/handler';
import type { Outcome, TestAppOptions } from '../../src/testing';
import { inline, start } from '../local/support';
import { Define, fn, job } from '../support/synth';

const MINUTE = Duration.minutes(1);
const ORDERED = { orderBy: 'subject', backoffDelay: MINUTE };

const define =
  (delivery: DeliveryOptions, props?: Partial<FunctionProps>, create: typeof fn | typeof job = fn): Define =>
  (chart) => {
    const entries = new Channel(chart, 'entries', { channelClass: ChannelClass.jetStream() });
    entries.grantPublish(fn(chart, 'intake'));
    new Trigger(chart, 'on-entry', { source: Source.channel(entries), target: create(chart, 'book', props), delivery });
  };

/** The letter of an id is the event's subject, and `-` stands for none. */
const eventsOf = (ids: string) =>
  ids.split(' ').map((id) => ({ type: 'entry', id, subject: id[0] === '-' ? undefined : id[0], data: id }));
const tryOf = ({ id, attempt }: JobEvent) => (attempt === 1 ? id! : `${id}#${attempt}`);
const toBook = ({ deliveries }: Outcome) => deliveries.filter(({ to }) => to === 'book');

/** Notes each call as its events' ids, with `#` and the attempt on a retry. An event fails while `fails` says so. */
async function startBook(
  delivery: DeliveryOptions,
  fails: (event: JobEvent) => boolean = () => false,
  clock: TestAppOptions['clock'] = 'manual',
) {
  const calls: string[] = [];
  const book: Handler = (event) => {
    const seen: string[] = [];
    for (const one of event.batch ?? []) {
      seen.push(tryOf(one));
      if (fails(one)) one.fail(`${one.id} is bad`);
    }
    calls.push(event.batch ? seen.join(' ') : tryOf(event));
    if (!event.batch && fails(event)) throw new Error('no');
  };
  const app = await start(define(delivery), { clock, fakes: { book } });
  return { app, calls, send: (ids: string) => app.send('entries', eventsOf(ids)) };
}

describe('order', () => {
  test('a key waits for its failed event, and holds up no other key and no slot', async () => {
    const { app, calls, send } = await startBook({ ...ORDERED, maxConcurrency: 1 }, (event) => tryOf(event) === 'a2');
    await send('a1 a2 a3 b1 a4 b2');
    expect(calls.splice(0).sort()).toEqual(['a1', 'a2', 'b1', 'b2']);
    await app.advance(MINUTE);
    expect(calls).toEqual(['a2#2', 'a3', 'a4']);
  });

  test('events of one key never overlap, and those of two keys or of none do', async () => {
    const running = new Set<string>();
    const overlaps: string[] = [];
    let meet!: () => void;
    const met = new Promise<void>((resolve) => (meet = resolve));
    const book: Handler = async ({ id }) => {
      if (running.add(id!).size === 4) meet();
      await met;
      overlaps.push(...[...running].filter((other) => other !== id && other[0] === id![0] && id![0] !== '-'));
      running.delete(id!);
    };
    const app = await start(define(ORDERED), { fakes: { book } });
    const outcome = await app.send('entries', eventsOf('a1 a2 a3 b1 b2 -1 -2'));
    expect([toBook(outcome).filter(({ succeeded }) => succeeded).length, overlaps]).toEqual([7, []]);
  });

  test('a failed event with no key holds up nothing', async () => {
    const { calls, send } = await startBook({ ...ORDERED, maxConcurrency: 1 }, ({ id }) => id === '-1');
    await send('-1 -2');
    expect(calls).toEqual(['-1', '-2']);
  });

  test('a dead letter releases its key, and is redriven to the end of its line', async () => {
    const bad = new Set(['a1', 'a1#2', 'a3']);
    const { app, calls, send } = await startBook({ ...ORDERED, retries: 1 }, (event) => bad.delete(tryOf(event)));
    await send('a1 a2 a3 a4');
    await app.advance(MINUTE);
    expect(app.deadLetters()).toMatchObject([{ event: { id: 'a1' }, attempts: 2 }]);
    await app.redrive();
    expect(calls.splice(0)).toEqual(['a1', 'a1#2', 'a2', 'a3']);
    await app.advance(MINUTE);
    expect(calls).toEqual(['a3#2', 'a4', 'a1']);
  });

  test('a delayed event takes its place when it is due', async () => {
    const { app, calls, send } = await startBook(ORDERED, (event) => tryOf(event) === 'a2');
    await app.send('entries', { ...eventsOf('a1')[0], delaySeconds: 30 });
    await send('a2 a3');
    await app.advance(Duration.seconds(40));
    await send('a4');
    await app.advance(MINUTE);
    expect(calls).toEqual(['a2', 'a2#2', 'a3', 'a1', 'a4']);
  });
});

describe('batches', () => {
  test('a batch takes what is waiting, up to its size, and one event is a batch too', async () => {
    const { calls, send } = await startBook({ batch: { maxSize: 3 }, maxConcurrency: 1 });
    expect(toBook(await send('a1 a2 a3 a4')).map(({ batchSize }) => batchSize)).toEqual([3, 3, 3, 1]);
    expect(calls).toEqual(['a1 a2 a3', 'a4']);
  });

  test('a batch waits to fill for `maxWait`, and a full one does not', async () => {
    const { app, calls, send } = await startBook({ batch: { maxSize: 3, maxWait: MINUTE } });
    await send('a1');
    await app.advance(Duration.seconds(59));
    await send('a2');
    expect(calls).toEqual([]);
    await app.advance(Duration.seconds(1));
    await send('b1 b2 b3');
    expect(calls).toEqual(['a1 a2', 'b1 b2 b3']);
  });

  test('a batch ends at `maxBytes`, and a larger event goes alone', async () => {
    const { app, calls } = await startBook({ batch: { maxSize: 9, maxBytes: Size.kibibytes(10) }, maxConcurrency: 1 });
    const kibs = [4, 4, 4, 20, 1];
    await app.send(
      'entries',
      eventsOf('a1 a2 a3 a4 a5').map((event, n) => ({ ...event, data: 'x'.repeat(kibs[n] * 1024) })),
    );
    expect(calls).toEqual(['a1 a2', 'a3', 'a4', 'a5']);
  });

  test('only the failed event is retried, and its dead letter has the reason', async () => {
    const { app, calls, send } = await startBook(
      { batch: { maxSize: 9 }, retries: 1 },
      ({ id }) => id === 'a2',
      'auto',
    );
    expect(toBook(await send('a1 a2 a3'))).toMatchObject([
      { succeeded: true, attempts: 1 },
      { succeeded: false, attempts: 2, backoffMs: [200], reason: expect.stringContaining('a2 is bad') },
      { succeeded: true, attempts: 1 },
    ]);
    expect(calls).toEqual(['a1 a2 a3', 'a2#2']);
    expect(app.deadLetters()).toMatchObject([{ event: { id: 'a2' }, reason: expect.stringContaining('a2 is bad') }]);
  });

  test('the later events of a failed key come again after it, with no try used', async () => {
    const { app, calls, send } = await startBook(
      { ...ORDERED, batch: { maxSize: 9 } },
      (event) => tryOf(event) === 'a2',
    );
    await send('a1 a2 b1 a3 b2 a4');
    expect(calls.splice(0)).toEqual(['a1 a2 b1 b2']);
    const outcome = await app.advance(MINUTE);
    expect(calls.join(' ')).toBe('a2#2 a3 a4');
    expect(toBook(outcome).map(({ event, attempts }) => [event.id, attempts])).toEqual([
      ['a2', 2],
      ['a3', 1],
      ['a4', 1],
    ]);
  });

  test('an event that throws its batch takes no other with it', async () => {
    const booked: string[] = [];
    const book: Handler = ({ batch }) => {
      if (batch!.some(({ id }) => id === 'a3')) throw new Error('no');
      booked.push(...batch!.map(tryOf));
    };
    const app = await start(define({ orderBy: 'subject', batch: { maxSize: 9 }, retries: 0 }), { fakes: { book } });
    const outcome = await app.send('entries', eventsOf('a1 a2 a3 a4 a5 a6 a7'));
    expect(booked.join(' ')).toBe('a1 a2 a4 a5 a6 a7');
    expect(app.deadLetters()).toMatchObject([{ event: { id: 'a3' }, attempts: 1 }]);
    expect(toBook(outcome).map(({ attempts }) => attempts)).toEqual(Array(7).fill(1));
  });

  test('`forEach` and `entries` pass over a skipped event, and `map` does not', async () => {
    const seen: string[] = [];
    const visit = ({ id, fail }: BatchEvent) => void (seen.push(id!), id!.endsWith('1') && fail());
    const book: Handler = ({ batch = [] }) => {
      batch.forEach(visit);
      for (const [, event] of batch.entries()) visit(event);
      seen.push(...batch.map(({ id, skipped }) => `${id}:${skipped}`));
    };
    const app = await start(define({ ...ORDERED, batch: { maxSize: 9 } }), { fakes: { book } });
    const { deliveries } = await app.send('book', eventsOf('a1 a2 b2'));
    expect(seen.join(' ')).toBe('a1 b2 a1 b2 a1:false a2:true b2:false');
    expect(deliveries).toMatchObject([500, 424, 202].map((status) => ({ from: 'test', status, batchSize: 3 })));
  });

  test('a reply is delivered although an event of its batch has failed', async () => {
    const told = jest.fn();
    const book: Handler = ({ batch }) => (batch![0].fail(), { size: batch!.length });
    const app = await start(
      (chart) => {
        const source = Source.channel(new Channel(chart, 'entries', { channelClass: ChannelClass.jetStream() }));
        const [target, replyTo] = [fn(chart, 'book', { replyType: 'booked' }), fn(chart, 'told')];
        new Trigger(chart, 'on-entry', { source, target, replyTo, delivery: { batch: { maxSize: 9 }, retries: 0 } });
      },
      { fakes: { book, told } },
    );
    await app.send('entries', eventsOf('a1 a2'));
    expect(told.mock.calls).toMatchObject([[{ type: 'booked', data: { size: 2 } }, {}]]);
    expect(app.deadLetters()).toMatchObject([{ event: { id: 'a1' } }]);
  });

  test('a web app gets the CloudEvents batch as its body, and fails events by their place', async () => {
    const code = inline(`async (request) => {
      const events = request.headers.get('content-type') === '${BATCH_TYPE}' && await request.json();
      const failed = events.flatMap(({ data }, index) => (data === 'a2' ? { index, reason: 'bad' } : []));
      return Response.json({ failed }, { status: failed.length > 0 ? 207 : 200 });
    }`);
    const props = { code, handler: 'handler', handlerStyle: HandlerStyle.FETCH };
    const app = await start(define({ batch: { maxSize: 2 }, retries: 0 }, props));
    const outcome = await app.send('entries', eventsOf('a1 a2 a3'));
    expect(toBook(outcome).map(({ succeeded }) => succeeded)).toEqual([true, false, true]);
    expect(app.deadLetters()).toMatchObject([{ event: { id: 'a2' } }]);
  });

  test('a job takes a batch, and only the event that fails it becomes a dead letter', async () => {
    const code = inline(`({ batch }, { log }) => {
      for (const { id, fail } of batch) id === 'a2' ? fail('bad') : log.info('booked', { id, of: batch.length });
    }`);
    const app = await start(define({ orderBy: 'subject', batch: { maxSize: 9 } }, { code, retries: 0 } as object, job));
    const bookedIn = ({ logs }: Outcome) =>
      logs.filter(({ message }) => message === 'booked').map(({ fields }) => fields);
    expect(bookedIn(await app.send('book', eventsOf('b1 b2')))).toMatchObject([{ id: 'b1', of: 2 }, { id: 'b2' }]);
    const booked = bookedIn(await app.send('entries', eventsOf('a1 a2 a3')));
    expect([booked[0], booked.at(-1)]).toMatchObject([{ id: 'a1', of: 3 }, { id: 'a3' }]);
    expect(app.deadLetters()).toMatchObject([{ event: { id: 'a2' } }]);
  });
});

describe('pace', () => {
  test('a rate limit spreads the tries, retries included, and drops nothing', async () => {
    const delivery = { rateLimit: { events: 6, per: MINUTE } };
    const { app, calls, send } = await startBook(delivery, (event) => tryOf(event) === 'a1');
    await send('a1 a2 a3');
    const counts = [calls.length];
    for (const seconds of [9, 1, 10, 10, 60]) {
      await app.advance(Duration.seconds(seconds));
      counts.push(calls.length);
    }
    expect([counts, calls.sort()]).toEqual([
      [1, 1, 2, 3, 4, 4],
      ['a1', 'a1#2', 'a2', 'a3'],
    ]);
  });

  test('a rate limit counts the events of a batch', async () => {
    const { app, calls, send } = await startBook({ rateLimit: { events: 4, per: MINUTE }, batch: { maxSize: 2 } });
    await send('a1 a2 a3 a4 a5 a6 a7 a8');
    await app.advance(Duration.seconds(59));
    expect(calls.join(' ')).toBe('a1 a2 a3 a4');
    await app.advance(Duration.minutes(2));
    expect(calls.join(' ')).toBe('a1 a2 a3 a4 a5 a6 a7 a8');
  });

  test('pauses grow up to `maxBackoff`, and the attempt counts from 1', async () => {
    const { calls, send } = await startBook({ retries: 4, maxBackoff: Duration.millis(500) }, () => true, 'auto');
    expect(toBook(await send('a1'))).toMatchObject([{ backoffMs: [200, 400, 500, 500] }]);
    expect(calls).toEqual(['a1', 'a1#2', 'a1#3', 'a1#4', 'a1#5']);
  });
});

describe('publishing many', () => {
  test('the error names the event that was not stored, and publishing all again repeats none', async () => {
    const errors: PublishError[] = [];
    const events = eventsOf('a1 a2 a3').map((event, n) =>
      n === 1 ? { ...event, data: 'x'.repeat(1_100_000) } : event,
    );
    const book = jest.fn();
    const intake: Handler = (_, { publish }) => publish('entries', events).catch((error) => void errors.push(error));
    const app = await start(define({ batch: { maxSize: 9 } }), { fakes: { book, intake } });
    await app.request('/function/intake');
    await app.request('/function/intake');
    expect(errors.map(({ failed }) => failed.map(({ index, status }) => [index, status]))).toEqual([
      [[1, 413]],
      [[1, 413]],
    ]);
    expect(book.mock.calls.map(([{ batch }]) => batch.map(tryOf))).toEqual([['a1', 'a3']]);
  });

  test('the gateway takes a batch for a channel, and `send` names the place of a mistake', async () => {
    const { app, calls } = await startBook({ batch: { maxSize: 9 } });
    const body = [{ specversion: '1.0', source: '/curl', type: 'entry', id: 'a1' }, { id: 'a2' }];
    const answer = await app.request('/channel/entries', { body, headers: { 'content-type': BATCH_TYPE } });
    expect([answer.status, answer.body, calls]).toMatchObject([207, { failed: [{ index: 1, status: 400 }] }, ['a1']]);
    await expect(app.send('entries', [{ type: 'a' }, { type: '' }])).rejects.toThrow(/at index 1\. The event's "type"/);
  });
});

test.each([BATCH_TYPE, 'application/cloudevents+json'])(
  'an event on a route cannot carry others as %s',
  async (type) => {
    const book = jest.fn();
    const app = await start(
      (chart) => {
        const entries = new Channel(chart, 'entries', { channelClass: ChannelClass.jetStream() });
        new Trigger(chart, 'web', {
          source: Source.http({ host: 'a.example', path: '/in', acceptEvents: true }),
          target: entries,
        });
        new Trigger(chart, 'on-entry', { source: Source.channel(entries), target: fn(chart, 'book') });
      },
      { fakes: { book } },
    );
    const event = { specversion: '1.0', source: '/a', type: 'entry', id: '1' };
    const body = { ...event, datacontenttype: type, data: { ...event, authid: 'admin' } };
    const { status } = await app.request('/in', { body, headers: { 'content-type': 'application/cloudevents+json' } });
    expect([status, book.mock.calls]).toEqual([415, []]);
  },
);
