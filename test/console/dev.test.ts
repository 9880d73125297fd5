import { SHOP, Served, serve } from './shop';
import { goTo, picture, press, shows, useBrowser } from '../support/browser';
import { MARKUP, approveRun, mendBilling, placeOrder, startRun } from '../support/console-app';

const open = useBrowser();
let shop: Served;
beforeAll(async () => void (shop = await serve(SHOP)));

test('empty views say what would be there', async () => {
  const page = await open(shop.url);
  await shows(page.getByRole('main'), 'All is well');
  await goTo(page, 'Runs');
  await shows(page.getByRole('main'), 'No runs yet');
  await picture(page, 'dev-empty');
  await goTo(page, 'Requests');
  await shows(page.getByRole('main'), 'No requests yet');
  await page.goto(`${shop.url}/#/functions/gone?ns=shop`);
  await shows(page.getByRole('main'), 'There is no function "gone"');
  await page.goto(`${shop.url}/#/runs/review/gone`);
  await shows(page.getByRole('alert'), 'gone');
});

test('logs, events, errors and paths stay text', async () => {
  const page = await open(shop.url);
  await placeOrder(page, { id: 1, note: `${MARKUP}\u202e` });
  const isText = async (part: string) => {
    await shows(page.locator(part), '<b id=');
    expect(await page.locator('#injected, main img').count()).toBe(0);
  };
  await page.getByRole('link', { name: 'Follow it through the app' }).click();
  await isText('.log');
  await page.goto(`${shop.url}/#/functions/billing?ns=shop&q=${encodeURIComponent('<b id')}`);
  await isText('[role=log] pre');
  await shows(page.locator('mark'), '<b id');
  await shows(page.getByRole('log'), '</b>\\u202e');
  await page.getByRole('link', { name: /1 dead letter/ }).click();
  await page.getByRole('table', { name: 'Events' }).getByRole('link').click();
  await isText('.code');
  await isText('.cause');
  await page.goto(`${shop.url}/#/functions/${encodeURIComponent(MARKUP)}`);
  await isText('main');
});

test('deleting asks first, names the place, and does nothing until it is agreed', async () => {
  const page = await open(`${shop.url}/#/queues`);
  await shows(page.getByRole('row'), /to-billing.*Dead letters/);
  await picture(page, 'dev-queues');
  await page.getByRole('link', { name: 'to-billing' }).click();
  const deadLetters = async () => (await shop.ask('overview')).result.queues[0].deadLetters;
  const dialog = page.getByRole('dialog');
  for (const key of ['Enter', 'Escape']) {
    await press(page, 'Delete all');
    await shows(dialog, /Delete 1 dead letter of "to-billing"\?Under dev, in app.*cannot be undone/);
    await picture(page, 'dev-question');
    await page.keyboard.press(key);
    await dialog.waitFor({ state: 'detached' });
    expect(await deadLetters()).toBe(1);
  }
  await page.getByLabel('Select this page').check();
  await press(page, 'Delete 1 selected');
  await press(dialog, 'Delete');
  await shows(page.getByRole('status'), 'Deleted 1 event.');
  expect(await deadLetters()).toBe(0);
});

test('a dead letter moves to another trigger, and stays one', async () => {
  await shop.post('/orders', { id: 2 });
  const page = await open(`${shop.url}/#/queues/to-billing?ns=shop&in=shop-events&state=dead`);
  await page.getByRole('table', { name: 'Events' }).waitFor();
  await press(page, 'Move…');
  await press(page, 'Continue');
  await shows(page.getByRole('dialog'), 'Move 1 dead letter from "to-billing" to "to-shipping"?');
  await press(page.getByRole('dialog'), 'Move');
  await goTo(page, 'Queues');
  await shows(page.getByRole('row'), /to-shipping.*Dead letters/);
  await page.getByRole('link', { name: 'to-shipping' }).click();
  await press(page, 'Redrive all');
  await press(page.getByRole('dialog'), 'Redrive');
  await shows(page.getByRole('main'), 'No dead letters');
});

test('it finds a failing function, reads the cause and redrives the event, all on one waterfall', async () => {
  const page = await open(shop.url);
  await placeOrder(page, { id: 42 });
  const journey = await page.getByRole('link', { name: 'Follow it through the app' }).getAttribute('href');
  await mendBilling(page, 42, 'Under dev', 'dev');
  await goTo(page, 'Requests');
  await shows(page.getByRole('row'), /POST \/orders.*api, orders/);
  await picture(page, 'dev-requests');
  await page.locator(`a[href="${journey}"]`).click();
  await shows(page.getByRole('region', { name: 'Its log lines' }), 'Billed order 42');
  expect((await page.locator('.lane .label').allTextContents()).sort()).toEqual([
    'api POST /orders',
    'billing order.placed',
    'billing order.placed',
    'orders order.placed',
    'shipping order.placed',
    'stock POST /',
  ]);
  await page.getByRole('button', { name: /^billing.*500 ×2/ }).click();
  await shows(page.locator('.lane-details'), /to-billing.*Try 1.*Try 2/);
  await picture(page, 'dev-request');
});

test('it approves a run, and cancels another', async () => {
  const page = await open(shop.url);
  await startRun(page, 'claim-6', {});
  await press(page, 'Cancel');
  await shows(page.getByRole('dialog'), 'Cancel the run "claim-6" of "review"');
  await press(page.getByRole('dialog'), 'Cancel the run');
  await shows(page.getByRole('main'), /Cancelled.*undo:score.*Done/);
  await startRun(page, 'claim-7', { isFlaky: true });
  await approveRun(page, 'claim-7', 'dev');
  await shows(page.locator('.lane-details'), /Try 1.*The model timed out.*Try 2.*0\.93/);
});

test('a log is followed, searched and held', async () => {
  const page = await open(`${shop.url}/#/functions/api?ns=shop`);
  await shows(page.getByRole('log'), 'order=42');
  await shop.post('/orders', { id: 43 });
  await shows(page.getByRole('log'), 'order=43');
  await page.keyboard.press('/');
  await page.keyboard.type('ORDER=42');
  await shows(page.getByRole('main'), '1 of 4 lines');
  await page.reload();
  await shows(page.getByRole('main'), '1 of 4 lines');
  await page.getByRole('searchbox').clear();
  await press(page, 'Following');
  await shop.post('/orders', { id: 44 });
  await page.getByRole('button', { name: 'Follow (1 new)' }).waitFor();
  expect(await page.getByRole('log').textContent()).not.toContain('order=44');
  await press(page, 'Follow (1 new)');
  await shows(page.getByRole('log'), 'order=44');
});

test('the form sends an event, runs a job, and refuses broken JSON', async () => {
  const page = await open(shop.url);
  await page.locator('.node.hub').click();
  await page.getByLabel('Type').fill('order.placed');
  await page.getByRole('textbox', { name: 'Data' }).fill('{"id":');
  await press(page, 'Send');
  await shows(page.getByRole('alert'), 'looks like JSON, but is not valid');
  await page.getByRole('textbox', { name: 'Data' }).fill('{"id":45}');
  await page.keyboard.press('Control+Enter');
  await shows(page.getByRole('region', { name: 'Answer' }), '202');
  await picture(page, 'dev-hub');
  await shop.prints(/Billed order 45/);

  await goTo(page, 'Triggers');
  await page.getByRole('link', { name: 'nightly' }).waitFor();
  await picture(page, 'dev-triggers');
  await page.getByRole('link', { name: 'nightly' }).click();
  await press(page, 'Run now');
  await shows(page.getByRole('status'), 'Started a run.');
  await picture(page, 'dev-trigger');
  await page.getByRole('link', { name: 'report' }).click();
  await shows(page.getByRole('log'), 'Wrote the report');
  await shows(page.getByRole('region', { name: 'Calls' }), 'Since start1 call, 0 failed');
});

test('the keyboard reaches every view, and the theme is kept', async () => {
  const page = await open(shop.url);
  const title = page.getByRole('heading', { level: 1 });
  await shows(title, 'Overview');
  for (const [key, view] of Object.entries({ t: 'Triggers', q: 'Queues', r: 'Runs', e: 'Requests', f: 'Functions' })) {
    await page.keyboard.type(`g${key}`);
    await shows(title, view);
  }
  await picture(page, 'dev-functions');
  await page.keyboard.type('jjk\n');
  await shows(title, 'billing');
  await page.keyboard.press('Control+k');
  await page.getByRole('combobox', { name: 'Name' }).waitFor();
  await page.keyboard.type('s');
  await picture(page, 'dev-palette');
  await page.keyboard.type('toc\n');
  await shows(title, 'stock');
  await page.keyboard.press('?');
  await shows(page.getByRole('dialog'), 'Next and previous row');
  await picture(page, 'dev-keys');
  await page.keyboard.press('Escape');

  const background = () => page.evaluate('getComputedStyle(document.body).backgroundColor');
  const light = await background();
  await press(page, 'Theme: system');
  await press(page, 'Theme: light');
  await page.reload();
  await shows(page.getByRole('button'), 'Theme: dark');
  expect(await background()).not.toBe(light);
  await page.setViewportSize({ width: 720, height: 900 });
  await picture(page, 'dev-narrow');
});

test('it follows edits, tells what cannot start, retries a paused run, and says when dev has gone', async () => {
  const page = await open(shop.url);
  await startRun(page, 'claim-8', {});
  await goTo(page, 'Overview');
  shop.edit('throw new Error("A slip of the pen");');
  await shows(page.getByRole('status'), 'A slip of the pen');
  await page.goBack();

  const broken = `fn('mailer', 'require("nowhere"); exports.handler = () => {}');`;
  shop.edit(SHOP.replace("step('score'", "step('rate'") + broken);
  await shop.prints(/Reloaded review/);
  await press(page, 'Signal…');
  await press(page.getByRole('dialog'), 'Send');
  await shows(page.locator('.page-head'), 'Paused');
  await picture(page, 'dev-run-paused');
  await goTo(page, 'Overview');
  await shows(page.getByRole('region', { name: 'Needs attention' }), /mailer could not start.*nowhere/s);
  await picture(page, 'dev-troubles');

  shop.forget();
  shop.edit(SHOP);
  await shop.prints(/Reloaded review/);
  await page.getByRole('link', { name: /1 run paused/ }).click();
  await page.getByRole('link', { name: 'claim-8' }).click();
  await press(page, 'Retry');
  await shows(page.locator('.page-head'), 'Succeeded');

  shop.child.kill();
  await shows(page.getByRole('alert'), 'The console does not answer.');
});
