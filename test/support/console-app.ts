import { Page } from 'playwright-core';
import { goTo, picture, press, shows } from './browser';

// What the tests of the console do under `dev` and against real pods alike.

/** Markup that would run, or show as an element, if a page took it for anything but text. */
export const MARKUP = '<img src=x onerror="document.title=1"><b id="injected">bold</b>';

/** `billing` fails until it is called at /mend. */
export const HANDLERS = {
  api: `exports.handler = async ({ data }, { publish, log }) => {
    log.info('Took an order', { order: data.id, note: data.note });
    await publish('orders', { type: 'order.placed', data });
    return { accepted: data.id };
  };`,
  billing: `let isMended = false;
  exports.handler = ({ data, http }, { log }) => {
    if (http.path === '/mend') return { isMended: (isMended = true) };
    if (!isMended) throw new Error('The card service refused order ' + data.id + (data.note ?? ''));
    log.info('Billed order ' + data.id);
  };`,
  review: `exports.handler = async ({ data }, workflow) => {
    const score = await workflow.step('score', ({ attempt }) => {
      if (data.isFlaky && attempt === 1) throw new Error('The model timed out');
      return 0.93;
    }, { undo: () => {} });
    const answer = await workflow.waitFor('decision', { signal: 'approval', timeoutSeconds: 3 * 86400 });
    await workflow.step('file', () => 'filed');
    return { score, approvedBy: answer.by };
  };`,
};

export async function placeOrder(page: Page, order: object): Promise<void> {
  await goTo(page, 'Functions');
  await page.getByRole('link', { name: 'api', exact: true }).click();
  await page.getByRole('link', { name: 'Call', exact: true }).click();
  await page.getByRole('textbox', { name: 'Body' }).fill(JSON.stringify(order));
  await press(page, 'Send');
  await shows(page.getByRole('region', { name: 'Answer' }), /200.*"accepted"/s);
}

/**
 * Finds `billing` in the graph, reads why it fails, mends it, and redrives its one dead letter.
 * @param place What the question must name.
 */
export async function mendBilling(page: Page, id: number, place: string, prefix: string): Promise<void> {
  await goTo(page, 'Overview');
  await shows(page.getByRole('region', { name: 'Needs attention' }), /to-billing.*1 dead letter/);
  const failing = page.locator('.node.bad');
  await shows(failing, /billing.*fail/);
  expect(await failing.locator('strong').allTextContents()).toEqual(['billing']);
  await picture(page, `${prefix}-overview`);

  await failing.click();
  await shows(page.getByRole('log'), `The card service refused order ${id}`);
  await picture(page, `${prefix}-function`);
  await page.getByRole('link', { name: 'Call', exact: true }).click();
  await press(page, 'HTTP request');
  await page.getByLabel('Path').fill('/mend');
  await press(page, 'Send');
  await shows(page.getByRole('region', { name: 'Answer' }), '"isMended": true');
  await picture(page, `${prefix}-call`);

  await page.getByRole('link', { name: /1 dead letter/ }).click();
  await page.getByRole('table', { name: 'Events' }).getByRole('link').click();
  await shows(page.getByLabel('Cause'), `The card service refused order ${id}`);
  await shows(page.locator('.code'), `"id": ${id}`);
  await picture(page, `${prefix}-dead-letter`);
  await press(page, 'Redrive');
  await shows(page.getByRole('dialog'), new RegExp(`Redrive 1 dead letter.*${place}`));
  await press(page.getByRole('dialog'), 'Redrive');
  await shows(page.getByRole('main'), 'No dead letters');
  await page.getByRole('main').getByRole('link', { name: 'billing', exact: true }).click();
  await shows(page.getByRole('log'), `Billed order ${id}`);
}

export async function startRun(page: Page, id: string, data: object): Promise<void> {
  await goTo(page, 'Runs');
  await press(page, 'Start a run…');
  const dialog = page.getByRole('dialog');
  await dialog.getByLabel('Workflow').selectOption('review');
  await dialog.getByLabel('Id', { exact: true }).fill(id);
  await dialog.getByLabel('Data').fill(JSON.stringify(data));
  await press(dialog, 'Start');
  await shows(page.getByRole('main'), 'Waits for "decision"');
}

export async function approveRun(page: Page, id: string, prefix: string): Promise<void> {
  await goTo(page, 'Runs');
  await shows(page.getByRole('row'), new RegExp(`${id}.*Waiting`));
  await page.getByRole('link', { name: 'Waiting 1', exact: true }).waitFor();
  await picture(page, `${prefix}-runs`);
  await page.getByRole('link', { name: id, exact: true }).click();
  await shows(page.getByRole('region', { name: 'Timeline' }), /score.*Done.*decision.*Waiting/);
  await picture(page, `${prefix}-run-waiting`);
  await press(page, 'Signal…');
  const dialog = page.getByRole('dialog');
  expect(await dialog.getByLabel('Name').inputValue()).toBe('approval');
  await dialog.getByLabel('Data').fill('{"by":"finance"}');
  await picture(page, `${prefix}-signal`);
  await press(dialog, 'Send');
  await shows(page.getByRole('region', { name: 'Result' }), '"approvedBy": "finance"');
  await shows(page.getByRole('region', { name: 'Timeline' }), /Got the signal "approval".*file.*Done/);
  await page.getByRole('button', { name: /^score/ }).click();
  await picture(page, `${prefix}-run`);
}
