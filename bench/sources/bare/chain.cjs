// The two processes of a bare chain. `reader` posts what a source's client reads, in batches. `relay` stores each
// record in NATS, and posts what it reads from there to a handler.
const http = require('node:http');

const CONCURRENCY = 100;
const agent = new http.Agent({ keepAlive: true });

function post(port, body) {
  return new Promise((resolve, reject) => {
    http
      .request({ host: '127.0.0.1', port, method: 'POST', agent }, (response) => response.resume().on('end', resolve))
      .on('error', reject)
      .end(body);
  });
}

function reader({ program, settings, relayPort }) {
  const handOver = (bodies) => post(relayPort, JSON.stringify(bodies.map(String)));
  return require(program).read(settings, handOver);
}

async function relay({ nats, relayPort, handlerPort }) {
  const { jetstreamManager } = require('@nats-io/jetstream');
  const { connect } = require('@nats-io/transport-node');
  const manager = await jetstreamManager(await connect({ ...nats, noAsyncTraces: true }));
  await manager.streams.add({ name: 'bare', subjects: ['bare'], retention: 'workqueue' });
  await manager.consumers.add('bare', { durable_name: 'bare', ack_policy: 'explicit', max_ack_pending: CONCURRENCY });
  const client = manager.jetstream();
  const callback = (message) => void post(handlerPort, message.data).then(() => message.ack());
  await (await client.consumers.get('bare', 'bare')).consume({ max_messages: 200, callback });
  const server = http.createServer(async (request, response) => {
    const bodies = JSON.parse(Buffer.concat(await request.toArray()));
    await Promise.all(bodies.map((body) => client.publish('bare', body, { timeout: 60_000 })));
    response.writeHead(202).end();
  });
  server.listen(relayPort, '127.0.0.1');
}

void { reader, relay }[process.argv[2]](JSON.parse(process.argv[3]));
