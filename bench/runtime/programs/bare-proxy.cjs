// Starts the server that its arguments name, and passes each request on to it.
const http = require('node:http');

const port = Number(process.env.SERVER_PORT);
const [command, ...args] = process.argv.slice(2);
const server = require('node:child_process').spawn(command, args, { env: { PORT: port }, stdio: 'inherit' });
process.on('SIGTERM', () => (server.kill(), process.exit()));

const agent = new http.Agent({ keepAlive: true });
http.createServer((request, response) => {
  const { method, url: path, headers } = request;
  const outgoing = http.request({ host: '127.0.0.1', port, method, path, headers, agent }, (answer) => {
    answer.pipe(response.writeHead(answer.statusCode, answer.headers));
  });
  request.pipe(outgoing.on('error', () => response.destroy()));
}).listen(process.env.PORT, '127.0.0.1');
