// A server with no knowledge of the runtime in front of it. It is also a web app, if it is loaded.
const { spawn } = require('node:child_process');
const { createHash } = require('node:crypto');
const { createServer } = require('node:http');
const { buffer } = require('node:stream/consumers');
const { WebSocketServer } = require(process.env.WS_MODULE);

const say = (message, fields) => process.stdout.write(`${JSON.stringify({ message, ...fields })}\n`);
let isHealthy = true;

const actions = {
  async echo(request, response) {
    const body = await buffer(request);
    const { method, url, headers } = request;
    const sha = createHash('sha256').update(body).digest('hex');
    const seen = { method, url, headers, size: body.length, sha, text: body.length < 1000 ? String(body) : undefined };
    response.setHeader('content-type', 'application/json').setHeader('set-cookie', ['a=1', 'b=2']);
    response.end(JSON.stringify(seen));
  },
  self: (_request, response) =>
    response
      .setHeader('content-type', 'application/json')
      .end(JSON.stringify({ pid: process.pid, args: process.argv.slice(2), env: process.env })),
  duplex: (request, response) => request.pipe(response),
  large: (_request, response) => response.setHeader('content-length', 5_000_000).end(Buffer.alloc(5_000_000, 'x')),
  emptyInChunks: (_request, response) => (response.flushHeaders(), setTimeout(() => response.end(), 20)),
  partial: (_request, response) => response.writeHead(207).end('{"failed":[{"index":1}]}'),
  deny: (_request, response) => response.writeHead(403).end('no'),
  drop: (request) => request.socket.destroy(),
  half: (_request, response) => response.write('half', () => response.destroy()),
  exit: () => process.exit(3),
  sicken: (_request, response) => ((isHealthy = false), response.end()),
  helper: (_request, response) => response.end(String(spawn('sleep', ['600'], { stdio: 'ignore' }).pid)),
  hang(request, response) {
    const id = request.headers['x-request-id'];
    // First, as the signal may follow the line at once, and would otherwise kill this process.
    process.once('SIGUSR2', () => response.end('released'));
    say('Hanging', { id });
    if (request.headers['x-begin']) response.write('begun');
    request.resume().on('error', () => {});
    response.on('close', () => say('Closed', { id, isWhole: request.complete }));
  },
};

const server = createServer((request, response) => {
  if (request.url === '/healthz') return response.writeHead(isHealthy ? 200 : 500).end();
  Promise.resolve(actions[request.headers['x-action'] ?? 'echo'](request, response)).catch(() => {});
});

new WebSocketServer({ server, path: '/chat' }).on('connection', (socket, { headers, cdk8sFn }) => {
  const subject = cdk8sFn?.event.http.auth?.subject ?? headers['cdk8s-fn-subject'];
  socket.send(JSON.stringify({ subject, cookie: headers.cookie }));
  socket.on('message', (data, binary) => socket.send(data, { binary })).on('error', () => {});
});

module.exports = server;
if (require.main === module) {
  process.on('SIGTERM', () => (say('Told to stop'), process.exit(0)));
  process.on('SIGQUIT', () => (say('Told to quit'), process.exit(0)));
  server.listen(process.env.PORT, process.env.BIND ?? process.env.HOST);
}
