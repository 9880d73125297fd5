import { inline, start } from './support';
import { Channel, ChannelClass, Source, Trigger } from '../../src';
import { fn } from '../support/synth';

test("the query has the attributes of a plain body's event", async () => {
  const app = await start((chart) => {
    const channel = new Channel(chart, 'in', { channelClass: ChannelClass.jetStream() });
    new Trigger(chart, 'on-in', {
      source: Source.channel(channel),
      target: fn(chart, 'sink', { code: inline('() => {}') }),
    });
  });
  const post = (query: string) => app.request(`/channel/in?type=t&${query}`, { method: 'POST', body: { cents: 1 } });

  const { deliveries } = await post('subject=ann&id=7&region=eu');
  expect(deliveries).toMatchObject([
    { to: 'in' },
    { to: 'sink', event: { type: 't', id: '7', subject: 'ann', extensions: { region: 'eu' } } },
  ]);
  expect(await post('Region=eu')).toMatchObject({
    status: 400,
    body: { error: expect.stringContaining('"Region"') },
    deliveries: [],
  });
});
