const { Readable } = require('node:stream');
const { text } = require('node:stream/consumers');

const actions = {
  echo: ({ extensions, ...event }, context) => {
    console.log(JSON.stringify(event));
    return { event, context, query: extensions.request.query };
  },
  text: () => 'hello',
  number: () => 42,
  nothing: () => {},
  response: ({ extensions }) => {
    extensions.response.statusCode = 404;
    extensions.response.setHeader('X-Made', 'a');
    return 'not here';
  },
  pipe: ({ extensions }) => new Promise((resolve) => Readable.from(['a', 'b']).pipe(extensions.response).on('finish', resolve)),
  upload: ({ extensions }) => text(extensions.request),
  throw: () => Promise.reject(new Error('rejected')),
};

module.exports = {
  handler: (event, context) => actions[event.extensions.request.get('x-action') ?? 'echo'](event, context),
  old: function (req, res) {
    setTimeout(() => res.end(`old ${req.body.name}`), 1);
  },
};
