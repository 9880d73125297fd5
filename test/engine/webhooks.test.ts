import { describeWebhook } from '../../src/engine/webhooks';

test.each([
  ['stripe', {}, '{"id":"d","type":"paid"}'],
  ['slack', {}, '{"event_id":"d","type":"event_callback","event":{"type":"paid"}}'],
  ['standard', { 'webhook-id': 'd', 'svix-id': 'not signed' }, '{"type":"paid"}'],
  ['standard', { 'svix-id': 'd' }, '{"type":"paid"}'],
] as const)('a %s webhook with the headers %j has its delivery id and its name', (scheme, headers, body) => {
  expect(describeWebhook(scheme, { headers, body: Buffer.from(body) })).toEqual({ id: 'd', name: 'paid' });
});
