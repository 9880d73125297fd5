import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Pod, type Program } from './pod';
import { useSink } from './sink';
import { scheduledJob } from '../conformance/jobs';

/** The code blocks of one language in docs/handlers.md, by the file that their first line names. */
export function readSamples(language: string): Record<string, string> {
  const page = readFileSync(join(__dirname, '../../../docs/handlers.md'), 'utf8');
  const blocks = [...page.matchAll(new RegExp(`^\`\`\`${language}\\n(.*?)^\`\`\``, 'gms'))].map(([, code]) => code);
  return Object.fromEntries(blocks.map((code) => [/^\S+ (\w+)\./.exec(code)![1], code]));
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
