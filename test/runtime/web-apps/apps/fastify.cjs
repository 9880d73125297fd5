const { Readable } = require('node:stream');
const { gate } = require('./gate.cjs');

const app = require('fastify')({ trustProxy: (_, hop) => hop === 0, bodyLimit: 5e6 });
app.addContentTypeParser('application/octet-stream', { parseAs: 'buffer' }, (_, body, done) => done(null, body));
app.addHook('onClose', async () => console.log('closed'));
app.register(async (routes) => {
  routes.get('/users/:name', async ({ params, query }) => ({ name: params.name, q: query.q }));
  routes.post('/', async ({ body, headers }) => ({ body, type: headers['ce-type'] ?? null }));
  routes.post('/bytes', async ({ body }) => body);
  routes.get('/cookies', (_, reply) =>
    reply.headers({ 'set-cookie': ['a=1', 'b=2'], 'access-control-allow-origin': '*' }).send(),
  );
  routes.get('/client', async ({ ip, protocol }) => ({ address: ip, scheme: protocol }));
  routes.get('/caller', async ({ raw }) => ({ subject: raw.cdk8sFn.event.http.auth?.subject ?? null }));
  routes.get('/slow/:gate', ({ params }) => gate(params.gate).then(() => 'done'));
  routes.get('/fail', () => Promise.reject(new Error('broken')));
  routes.get('/stream/:gate', async ({ params }) => Readable.from(pieces(params.gate)));
  routes.get('/invoke', ({ raw }) => raw.cdk8sFn.context.invoke('prices'));
  routes.get('/careless/:alias', async ({ raw, params }, reply) => {
    raw.cdk8sFn.context.publish(params.alias, { type: 'placed' });
    reply.send('sent');
  });
  routes.post('/publish', async ({ raw, body }, reply) => {
    await raw.cdk8sFn.context.publish('orders', { type: 'placed', data: body });
    return reply.code(201).send();
  });
});

async function* pieces(name) {
  yield 'first';
  await gate(name);
  yield 'second';
}

module.exports = app;
