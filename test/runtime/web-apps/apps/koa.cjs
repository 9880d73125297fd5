const { Readable } = require('node:stream');
const { buffer, json } = require('node:stream/consumers');
const Koa = require('koa');
const { gate } = require('./gate.cjs');

const routes = {
  users: (ctx, name) => ({ name: decodeURIComponent(name), q: ctx.query.q }),
  '': async (ctx) => ({ body: await json(ctx.req), type: ctx.get('ce-type') || null }),
  bytes: (ctx) => buffer(ctx.req),
  cookies: (ctx) => ctx.set({ 'set-cookie': ['a=1', 'b=2'], 'access-control-allow-origin': '*' }) ?? '',
  client: (ctx) => ({ address: ctx.ip, scheme: ctx.protocol }),
  caller: (ctx) => ({ subject: ctx.req.cdk8sFn.event.http.auth?.subject ?? null }),
  slow: (_, name) => gate(name).then(() => 'done'),
  fail: () => Promise.reject(new Error('broken')),
  stream: (_, name) => Readable.from(pieces(name)),
  invoke: (ctx) => ctx.req.cdk8sFn.context.invoke('prices'),
  careless(ctx, alias) {
    ctx.req.cdk8sFn.context.publish(alias, { type: 'placed' });
    return 'sent';
  },
  async publish(ctx) {
    await ctx.req.cdk8sFn.context.publish('orders', { type: 'placed', data: await json(ctx.req) });
    ctx.status = 201;
    return '';
  },
};

async function* pieces(name) {
  yield 'first';
  await gate(name);
  yield 'second';
}

module.exports = new Koa({ proxy: true, maxIpsCount: 1 }).use(async (ctx) => {
  const [, first, second] = ctx.path.split('/');
  if (routes[first]) ctx.body = await routes[first](ctx, second);
});
