const note = require('node:fs').readFileSync('./function/note.txt', 'utf8');

const actions = {
  echo: ({ body, method, query, path, headers }, context) =>
    context
      .status(201)
      .headers({ 'Content-Type': 'application/json', 'X-Made': ['a', 'b'] })
      .succeed({ body: Buffer.isBuffer(body) ? body.toString('hex') : body, method, query, path, type: headers['content-type'] }),
  value: () => ({ note }),
  bytes: () => Buffer.of(0, 255),
  nothing: () => {},
  callback: (event, context, callback) => callback(undefined, 'called back'),
  fail: (event, context) => context.fail('no good'),
  teapot: (event, context) => context.status(418).fail(new Error('short and stout')),
  reject: () => Promise.reject(new Error('rejected')),
  throw: () => {
    throw new Error('thrown');
  },
};

module.exports = (event, context, callback) => actions[event.headers['x-action'] ?? 'echo'](event, context, callback);
