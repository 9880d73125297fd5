const { Hono } = require('hono');
const { setCookie } = require('hono/cookie');
const { streamText } = require('hono/streaming');
const { gate } = require('./gate.cjs');

const app = new Hono();
app.get('/users/:name', (c) => c.json({ name: c.req.param('name'), q: c.req.query('q') }));
app.post('/', async (c) => c.json({ body: await c.req.json(), type: c.req.header('ce-type') ?? null }));
app.post('/bytes', async (c) => c.body(await c.req.arrayBuffer()));
app.get('/caller', (c) => c.json({ subject: c.env.event.http.auth?.subject ?? null }));
app.get('/slow/:gate', (c) => gate(c.req.param('gate')).then(() => c.text('done')));
app.get('/fail', () => Promise.reject(new Error('broken')));
app.get('/cookies', (c) => {
  setCookie(c, 'a', '1');
  setCookie(c, 'b', '2');
  return c.body(null, 200, { 'access-control-allow-origin': '*' });
});
app.get('/client', (c) =>
  c.json({
    address: c.req.header('x-forwarded-for')?.split(', ').pop() ?? c.env.incoming.socket.remoteAddress,
    scheme: new URL(c.req.url).protocol.slice(0, -1),
  }),
);
app.get('/stream/:gate', (c) =>
  streamText(c, async (stream) => {
    await stream.write('first');
    await gate(c.req.param('gate'));
    await stream.write('second');
  }),
);
app.get('/invoke', async (c) => c.body(await c.env.context.invoke('prices')));
app.get('/careless/:alias', (c) => {
  c.env.context.publish(c.req.param('alias'), { type: 'placed' });
  return c.text('sent');
});
app.post('/publish', async (c) => {
  await c.env.context.publish('orders', { type: 'placed', data: await c.req.json() });
  return c.body(null, 201);
});
app.post('/form', async (c) => {
  const { title, photo } = await c.req.parseBody();
  return c.json({ title, filename: photo.name, size: photo.size });
});
app.get('/later/:gate', (c) => {
  c.executionCtx.waitUntil(gate(c.req.param('gate')).then(() => console.log('finished later')));
  return c.text('accepted');
});

module.exports = app;
