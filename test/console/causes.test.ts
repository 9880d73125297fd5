import { serve } from './shop';
import { shows, useBrowser } from '../support/browser';

const open = useBrowser();

test('the cause of an event that a Lambda handler lists as failed is what that handler logged', async () => {
  const handler = `exports.handler = async ({ Records: [{ messageId }] }) => {
    console.error('Cannot book this entry');
    return { batchItemFailures: [{ itemIdentifier: messageId }] };
  }`;
  const dev = await serve(`
    const book = fn('book', ${JSON.stringify(handler)}, { handlerStyle: require('cdk8s-fn').HandlerStyle.LAMBDA });
    on('on-entry', new Channel(chart, 'ledger'), book, { retries: 0, batch: { maxSize: 10 } });`);
  await dev.post('/channel/ledger?type=entry', {});
  const page = await open(dev.url);
  await page.locator('.pill.bad').click();
  await page.getByRole('table').getByRole('link').click();
  await shows(page.getByLabel('Cause'), 'Cannot book this entry');
});
