const { Readable } = require('node:stream');

const actions = {
  echo: ({ request }) => {
    const body = Buffer.isBuffer(request.body) ? request.body.toString('hex') : request.body;
    const router = ['Full-Url', 'Params-Id', 'Timer-Name'].map((name) => request.get(`X-Fission-${name}`));
    const seen = { method: request.method, url: request.url, query: request.query, isJson: request.is('json'), body, router };
    console.log(JSON.stringify(seen));
    return { status: 200, body: seen };
  },
  text: () => ({ status: 202, body: 'a,b', headers: { 'Content-Type': 'text/csv', 'X-Count': 2 } }),
  stream: () => ({ status: 200, body: Readable.from(['a', 'b']), headers: { 'Content-Type': 'text/plain' } }),
  later: ({ response }) => {
    setTimeout(() => response.status(201).cookie('a', 'b c', { httpOnly: true }).json({ late: true }), 1);
    return {};
  },
  redirect: ({ response }) => response.redirect(301, '/elsewhere'),
  status: ({ response }) => response.sendStatus(404),
  broken: ({ response }) => {
    response.write('half');
    return new Promise((resolve, reject) => setTimeout(reject, 5, new Error('midway')));
  },
  silent: () => ({}),
  nothing: () => {},
  throw: () => {
    throw new Error('thrown');
  },
};

module.exports = async (context) => actions[context.request.get('X-Action') ?? 'echo'](context);
module.exports.withCallback = (context, callback) => setTimeout(callback, 1, 200, 'called back', { 'X-Made': 'a' });
