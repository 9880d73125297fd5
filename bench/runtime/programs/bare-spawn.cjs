// Runs the command that its arguments name for each request.
const { spawn } = require('node:child_process');

const [command, ...args] = process.argv.slice(2);
require('node:http').createServer((request, response) => {
  const child = spawn(command, args, { stdio: ['pipe', 'pipe', 'inherit'] });
  const pieces = [];
  request.pipe(child.stdin);
  child.stdout.on('data', (piece) => pieces.push(piece));
  child.on('close', () => response.end(Buffer.concat(pieces)));
}).listen(process.env.PORT, '127.0.0.1');
