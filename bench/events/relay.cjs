// A peer of the dispatcher, with the same hops: it stores what is posted to it, and posts what it reads to a handler.
const http = require('node:http');

const [kind, store, port, handlerPort] = process.argv.slice(2);
const CONCURRENCY = 100;
const agent = new http.Agent({ keepAlive: true });

function deliver(headers, body) {
  return new Promise((resolve, reject) => {
    http
      .request({ host: '127.0.0.1', port: handlerPort, method: 'POST', headers, agent }, (response) => response.resume().on('end', resolve))
      .on('error', reject)
      .end(body);
  });
}

async function nats() {
  const { jetstreamManager } = require('@nats-io/jetstream');
  const { connect, MsgHdrsImpl } = require('@nats-io/transport-node');
  const manager = await jetstreamManager(await connect({ ...JSON.parse(store), noAsyncTraces: true }));
  await manager.streams.add({ name: 'bare', subjects: ['bare'], retention: 'workqueue' });
  await manager.consumers.add('bare', { durable_name: 'bare', ack_policy: 'explicit', max_ack_pending: CONCURRENCY });
  const client = manager.jetstream();
  const consumer = await client.consumers.get('bare', 'bare');
  const callback = (message) => {
    const headers = Object.fromEntries([...message.headers].map(([name, [value]]) => [name, value]));
    deliver(headers, message.data).then(() => message.ack());
  };
  await consumer.consume({ max_messages: 200, callback });
  return (headers, body) => client.publish('bare', body, { msgID: headers['ce-id'], headers: MsgHdrsImpl.fromRecord(headers) });
}

async function bullmq() {
  const { Queue, Worker } = require('bullmq');
  const connection = { host: '127.0.0.1', port: Number(store) };
  const queue = new Queue('bull', { connection });
  new Worker('bull', ({ data }) => deliver(data.headers, data.body), { connection, concurrency: CONCURRENCY });
  return (headers, body) => queue.add('event', { headers, body: String(body) }, { jobId: headers['ce-id'], removeOnComplete: true });
}

({ nats, bullmq })[kind]().then((store) => {
  const server = http.createServer((request, response) => {
    const pieces = [];
    request.on('data', (piece) => pieces.push(piece));
    request.on('end', async () => {
      const headers = Object.entries(request.headers).filter(([name]) => /^(ce-|content-type)/.test(name));
      await store(Object.fromEntries(headers), Buffer.concat(pieces));
      response.writeHead(202, { 'content-length': 0 }).end();
    });
  });
  server.listen(port, '127.0.0.1');
});
