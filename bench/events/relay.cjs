// A peer of the dispatcher, with the same hops: it stores what is posted to it, and posts what it reads to a handler.
const http = require('node:http');

const [kind, store, port, handlerPort, copies] = process.argv.slice(2);
const CONCURRENCY = 100;
const BATCH = 50;
const agent = new http.Agent({ keepAlive: true });

function deliver(headers, body) {
  return new Promise((resolve, reject) => {
    http
      .request({ host: '127.0.0.1', port: handlerPort, method: 'POST', headers, agent }, (response) => response.resume().on('end', resolve))
      .on('error', reject)
      .end(body);
  });
}

let connecting;

async function nats(name) {
  const { jetstreamManager } = require('@nats-io/jetstream');
  const { connect, MsgHdrsImpl } = require('@nats-io/transport-node');
  connecting ??= connect({ ...JSON.parse(store), noAsyncTraces: true });
  const manager = await jetstreamManager(await connecting);
  await manager.streams.add({ name: name, subjects: [name], retention: 'workqueue' });
  await manager.consumers.add(name, { durable_name: name, ack_policy: 'explicit', max_ack_pending: CONCURRENCY });
  const client = manager.jetstream();
  const consumer = await client.consumers.get(name, name);
  const callback = (message) => {
    const headers = Object.fromEntries([...message.headers].map(([name, [value]]) => [name, value]));
    deliver(headers, message.data).then(() => message.ack());
  };
  await consumer.consume({ max_messages: 200, callback });
  return (headers, body) => client.publish(name, body, { msgID: headers['ce-id'], headers: MsgHdrsImpl.fromRecord(headers) });
}

async function bullmq(name) {
  const { Queue, Worker } = require('bullmq');
  const connection = { host: '127.0.0.1', port: Number(store) };
  const queue = new Queue(name, { connection });
  new Worker(name, ({ data }) => deliver(data.headers, data.body), { connection, concurrency: CONCURRENCY });
  return (headers, body) => queue.add('event', { headers, body: String(body) }, { jobId: headers['ce-id'], removeOnComplete: true });
}

/** BullMQ hands out single jobs, so this gathers those of one turn into a call. */
function bullmqInBatches() {
  const { Queue, Worker } = require('bullmq');
  const connection = { host: '127.0.0.1', port: Number(store) };
  const queue = new Queue('batches', { connection });
  const gathered = [];
  const flush = () => {
    while (gathered.length > 0) {
      const jobs = gathered.splice(0, BATCH);
      const headers = { 'cdk8s-fn-attempt': jobs.map(() => 1).join() };
      deliver(headers, JSON.stringify(jobs.map(({ data }) => data))).then(() => jobs.forEach(({ done }) => done()));
    }
  };
  const gather = ({ data }) => new Promise((done) => gathered.push({ data, done }) === 1 && setImmediate(flush));
  new Worker('batches', gather, { connection, concurrency: 4 * BATCH });
  return (body) =>
    queue.addBulk(JSON.parse(body).map((data) => ({ name: 'event', data, opts: { jobId: data.id, removeOnComplete: true } })));
}

const addBulk = kind === 'bullmq' && bullmqInBatches();
const names = Array.from({ length: Number(copies) }, (_, index) => `${kind}-${index}`);

Promise.all(names.map({ nats, bullmq }[kind])).then((queues) => {
  const server = http.createServer((request, response) => {
    const pieces = [];
    request.on('data', (piece) => pieces.push(piece));
    request.on('end', async () => {
      const headers = Object.entries(request.headers).filter(([name]) => /^(ce-|content-type)/.test(name));
      const event = [Object.fromEntries(headers), Buffer.concat(pieces)];
      await (request.headers['ce-id'] ? Promise.all(queues.map((add) => add(...event))) : addBulk(event[1]));
      response.writeHead(202, { 'content-length': 0 }).end();
    });
  });
  server.listen(port, '127.0.0.1');
});
