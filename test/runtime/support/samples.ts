import { Pod, type Program } from './pod';
import { useSink } from './sink';
import { ATTEMPT_HEADER, BATCH_TYPE } from '../../../src/contract/batch';
import { codeBlocks, fileNameOf, isFile } from '../../support/markdown';
import { scheduledJob } from '../conformance/jobs';

/** The code blocks of one language in a page of the docs, by the file that their first line names. */
export function readSamples(language: string, name: string = 'handlers'): Record<string, string> {
  const files = codeBlocks(`docs/${name}.md`, language).filter(isFile);
  return Object.fromEntries(files.map((code) => [fileNameOf(code).split('.')[0], code]));
}

/** Each sample is given in both languages, and must do the same in both. */
export function testSamples(samples: Record<string, string>, programOf: (source: string) => Program): void {
  const sink = useSink();
  afterAll(Pod.stopAll);

  test('every sample has a test', () => {
    expect(Object.keys(samples)).toEqual(['checkout', 'countdown', 'sweep']);
  });

  test('checkout', async () => {
    const pod = await new Pod(programOf(samples.checkout), { config: { publish: { orders: sink.url('/') } } }).ready();
    expect(await pod.internal.call()).toMatchObject({ status: 422, json: { error: 'sku is required' } });
    expect(await pod.internal.call({ json: { sku: 'a1' } })).toMatchObject({ status: 200, json: { accepted: true } });
    expect(sink.received).toMatchObject([{ headers: { 'ce-type': 'order.created' }, json: { sku: 'a1' } }]);
    expect(await pod.logged({ message: 'Took an order' })).toMatchObject({ sku: 'a1' });
  });

  test('countdown', async () => {
    const pod = await new Pod(programOf(samples.countdown)).ready();
    expect((await pod.internal.call({ path: '/?from=2' })).text).toBe('2\n1\n');
  });

  test('sweep', async () => {
    const pod = scheduledJob(programOf(samples.sweep), '', { tables: ['carts', 'visits'] });
    expect([await pod.exited, pod.lines.flatMap((line) => line.table ?? [])]).toEqual([0, ['carts', 'visits']]);
  });
}

export function testBatchSamples(language: string, programOf: (source: string) => Program): void {
  const { book, post, ...untested } = readSamples(language, 'events');
  const sink = useSink();

  test('every sample of batches has a test', () => expect(untested).toEqual({}));

  test('book', async () => {
    const pod = await new Pod(programOf(book)).ready();
    const json = [0, 5].map((cents) => ({
      specversion: '1.0',
      id: `e${cents}`,
      type: 'a',
      source: '/',
      data: { cents },
    }));
    const answer = await pod.internal.call({ json, headers: { 'content-type': BATCH_TYPE, [ATTEMPT_HEADER]: '1,2' } });
    expect(answer.json).toEqual({ failed: [{ index: 0, reason: 'The amount is not positive' }] });
    expect(await pod.logged({ message: 'Booked' })).toMatchObject({ eventId: 'e5', attempt: 2 });
  });

  test.each([
    [202, []],
    [507, [0, 1]],
  ])('post, when the hub answers %d', async (status, refused) => {
    const config = { publish: { entries: sink.url(`/status/${status}`) }, delays: ['entries'] };
    const pod = await new Pod(programOf(post), { config }).ready();
    expect((await pod.internal.call({ json: [{ customer: 'ann' }, { customer: 'bob' }] })).json).toEqual({ refused });
    expect(sink.received.map(({ text }) => JSON.parse(text))).toMatchObject([[{ subject: 'ann' }, { subject: 'bob' }]]);
  });
}
