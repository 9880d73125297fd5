import { Channel, Cluster, Eventing, Source, Trigger } from '../../src';
import { DevConsole } from '../../src/console';
import { LocalApp, systemClock } from '../../src/local';
import { goTo, picture, press, shows, useBrowser } from '../support/browser';
import { fn, synth } from '../support/synth';

const FUNCTIONS = 200;
const DEAD_LETTERS = 100_000;

const open = useBrowser();
let url: string;
let port: Promise<number>;
const site = new DevConsole({
  app: () => app,
  port: () => port,
  name: 'large',
  problem: () => undefined,
  explain: String,
});
const app: LocalApp = new LocalApp({
  clock: systemClock,
  report: (report) => site.report(report),
  intercept: (...call) => site.intercept(...call),
  onError: (error) => console.error(error),
  standIns: new Map(),
  advice: { standIn: String, values: String },
});

beforeAll(async () => {
  const { objects } = synth(
    (chart, root) => {
      Cluster.configure(root, { eventing: Eventing.jetStream() });
      const all = Array.from({ length: FUNCTIONS }, (_, index) => fn(chart, `fn-${index}`));
      const channels = Array.from({ length: 12 }, (_, index) => new Channel(chart, `topic-${index}`));
      channels.forEach((channel, index) => channel.grantPublish(all[index < 6 ? 150 + index : index - 6]));
      all.forEach((target, index) => {
        const source =
          index < 150 ? Source.channel(channels[index % 12]) : Source.http({ host: `h${index}.example.com` });
        new Trigger(chart, `on-${index}`, { source, target });
      });
    },
    { namespace: 'large', noEventing: true },
  );
  await app.load(objects, {});
  url = `http://127.0.0.1:${await (port = app.listen(0))}/console/`;
  const [engine] = app.jetStreams.engines.values();
  const time = new Date().toISOString();
  await engine.queues.import(
    Array.from({ length: DEAD_LETTERS }, (_, index) => ({
      ...{ id: `old-${index}`, trigger: 'on-77', state: 'dead', time, attempts: 11, reason: `Failure ${index + 1}.` },
      eventJson: `{"specversion":"1.0","id":"e${index}","source":"/s","type":"t","data":{"n":12345678901234567890}}`,
    })),
  );
}, 120_000);
afterAll(() => app.stop());

test('among 200 functions the failing one is in view, and the graph narrows to it', async () => {
  const page = await open(url);
  const failing = page.locator('.node.bad');
  await shows(failing, 'fn-77');
  expect(await page.locator('.node.function').count()).toBe(FUNCTIONS);
  const [box, frame] = [(await failing.boundingBox())!, (await page.locator('.viewport').boundingBox())!];
  expect(Math.min(box.x - frame.x, frame.x + frame.width - box.x - box.width)).toBeGreaterThan(0);
  expect(Math.min(box.y - frame.y, frame.y + frame.height - box.y - box.height)).toBeGreaterThan(0);
  await picture(page, 'large-overview');
  await press(page, 'Fit the whole graph');
  await picture(page, 'large-whole');

  await press(page, 'Only problems');
  await page.getByRole('button', { name: 'Only problems', pressed: true }).waitFor();
  expect((await page.locator('.node strong').allTextContents()).sort()).toEqual(['fn-77', 'topic-5']);
  await goTo(page, 'Functions');
  await page.getByRole('table').waitFor();
  expect(await page.getByRole('row').nth(1).textContent()).toMatch(/^fn-77Dead letters/);
});

test('100,000 dead letters are read a page at a time, and no number is rounded', async () => {
  const page = await open(url);
  const sizes: Promise<number>[] = [];
  page.on('response', (response) => {
    if (response.url().endsWith('/events')) {
      sizes.push(
        response.body().then(
          ({ length }) => length,
          () => 0,
        ),
      );
    }
  });
  await page.getByRole('link', { name: /100,000 dead letters/ }).click();
  const table = page.getByRole('table', { name: 'Events' });
  const turn = async (button: string, first: number) => {
    await press(page, button);
    await shows(table, new RegExp(`Failure ${first}\\..*Failure ${first + 49}\\.`));
    expect(await table.getByRole('link').count()).toBe(50);
  };
  await turn('Next', 51);
  await turn('Next', 101);
  await turn('Previous', 51);
  await page.reload();
  await table.getByRole('link').first().click();
  await shows(page.locator('.code'), /"id": "e50".*"n": 12345678901234567890/s);
  await picture(page, 'large-dead-letters');
  await turn('First', 1);
  expect(Math.max(...(await Promise.all(sizes)))).toBeLessThan(20_000);

  await press(page, 'Delete all');
  await shows(page.getByRole('dialog'), 'Delete 100000 dead letters');
  await press(page.getByRole('dialog'), 'Delete');
  await shows(page.getByRole('status'), 'Deleted 100,000 events.');
});
