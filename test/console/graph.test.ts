import { Served, serve } from './shop';
import { picture, press, shows, useBrowser } from '../support/browser';

const open = useBrowser();
let dev: Served;
beforeAll(async () => {
  dev = await serve(`
    const payments = new Broker(chart, 'payments');
    const [accept, next, park] = ['accept', 'accept-next', 'park'].map((id) => fn(id));
    for (const one of [accept, next]) payments.grantPublish(one, { types: ['payment.asked'] });
    route('pay', '/pay/{region}', Target.split([{ target: accept, weight: 90 }, { target: next, weight: 10 }]), { gateway: { name: 'gateway' } });
    const listen = (id, type, target, delivery) =>
      new Trigger(chart, id, { source: Source.broker(payments, { filter: Filter.type(type) }), target, delivery });
    listen('on-asked', 'payment.asked', fn('charge', undefined, { replyType: 'payment.charged' }), { deadLetter: park });
    listen('to-books', 'payment.charged', Target.fromUrl('https://books.example.com/hooks/a-secret-path'));
    const steps = [fn('tidy', 'exports.handler = () => ({})', { replyType: 'tidied' }), fn('score', 'exports.handler = () => { throw new Error("No") }')];
    new Sequence(chart, 'signups', { steps, delivery: { retries: 0 } });
    const crawl = fn('crawl');
    crawl.grantInvoke(crawl);`);
});

test('replies, splits, steps, loops and outsiders are drawn, and no two boxes overlap', async () => {
  const page = await open(dev.url);
  await shows(page.locator('.node'), 'books.example.com');
  expect(JSON.stringify(await dev.ask('overview'))).not.toContain('a-secret-path');
  expect(await page.locator('.edge-label small').allTextContents()).toEqual(
    expect.arrayContaining(['90%', '10%', 'reply, payment.charged', 'dead letter', 'step 1', 'invokes']),
  );
  await picture(page, 'graph');
  const boxes = await Promise.all(
    (await page.locator('.node, .edge-label').all()).map(async (one) => (await one.boundingBox())!),
  );
  const overlapping = boxes.filter((a) =>
    boxes.some(
      (b) => a !== b && a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height,
    ),
  );
  expect(overlapping).toEqual([]);
  const cut = `[...document.querySelectorAll('.canvas :is(strong, small)')].filter((one) => one.scrollWidth > one.clientWidth).length`;
  expect(await page.evaluate(cut)).toBe(0);
  expect(await page.locator('.edges').innerHTML()).not.toContain('NaN');
});

test('it is dragged, zoomed and searched', async () => {
  const page = await open(dev.url);
  const node = page.locator('.node', { hasText: 'park' });
  const [before, frame] = [(await node.boundingBox())!, (await page.locator('.viewport').boundingBox())!];
  await page.mouse.move(frame.x + 10, frame.y + 10);
  await page.mouse.down();
  await page.mouse.move(frame.x + 60, frame.y + 10);
  await page.mouse.up();
  expect((await node.boundingBox())!.x).toBeCloseTo(before.x + 50, 0);
  await press(page, 'Zoom in');
  expect((await node.boundingBox())!.width).toBeCloseTo(before.width * 1.25, 0);
  await page.getByRole('searchbox').fill('park');
  await page.locator('.node.hub').first().waitFor({ state: 'detached' });
  expect((await page.locator('.node strong').allTextContents()).sort()).toEqual(['charge', 'park']);
});

test("a step's dead letter is reached from its arrow", async () => {
  await dev.post('/sequence/signups?type=signup', {});
  const page = await open(dev.url);
  await page.locator('.pill.bad').click();
  await shows(page.getByRole('heading', { level: 1 }), 'signups/2');
  await page.getByRole('table').getByRole('link').click();
  await shows(page.getByLabel('Cause'), 'Error: No');
  await press(page, 'Delete');
  await press(page.getByRole('dialog'), 'Delete');
  await shows(page.getByRole('main'), 'No dead letters');
});
