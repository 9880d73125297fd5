import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { WebSocket } from 'ws';
import { startDev } from './dev-process';
import { projectWith } from '../support/project';

const chat = (greeting: string) => `
  const server = require('node:http').createServer((_, response) => response.end('page'));
  new (require('ws').WebSocketServer)({ server }).on('connection', (socket) => socket.send('${greeting}'));
  module.exports = server;`;

test("under `dev`, the gateway's own page opens a WebSocket, and an open one holds up no reload or exit", async () => {
  const cwd = projectWith({
    'cdk8s.yaml': 'app: node main.js\n',
    'main.js': `
      const { App, Chart, Duration } = require('cdk8s');
      const { Code, Function, HandlerStyle, Runtime, Source, Trigger } = require('cdk8s-fn');
      const app = new App();
      const chart = new Chart(app, 'app');
      const props = { runtime: Runtime.NODE_24, handlerStyle: HandlerStyle.NODE_HTTP, timeout: Duration.hours(1) };
      const target = new Function(chart, 'chat', { code: Code.fromAsset('chat.js'), ...props });
      new Trigger(chart, 'web', { source: Source.http({ host: 'chat.example.com' }), target });
      app.synth();`,
    'chat.js': chat('one'),
  });
  const dev = startDev(cwd);
  const [, host] = await dev.prints(/Serving on http:\/\/(localhost:\d+)/);
  const greetingFor = async (origin: string) => {
    const socket = new WebSocket(`ws://${host}`, { origin, family: 4 });
    return String((await once(socket, 'message'))[0]);
  };
  await expect(greetingFor('https://evil.test')).rejects.toThrow('403');
  expect(await greetingFor(`http://${host}`)).toBe('one');

  writeFileSync(join(cwd, 'chat.js'), chat('two'));
  await dev.prints(/Reloaded chat/);
  expect(await greetingFor(`http://${host}`)).toBe('two');
  dev.child.kill('SIGINT');
  await dev.ended;
});
