const express = require('express');
const { gate } = require('./gate.cjs');

const app = express().set('trust proxy', 1).use(express.json());
app.get('/users/:name', (req, res) => res.json({ name: req.params.name, q: req.query.q }));
app.post('/', (req, res) => res.json({ body: req.body, type: req.get('ce-type') ?? null }));
app.post('/bytes', express.raw({ type: '*/*', limit: '5mb' }), (req, res) => res.send(req.body));
app.get('/cookies', (_, res) => res.cookie('a', '1').cookie('b', '2').set('access-control-allow-origin', '*').end());
app.get('/client', (req, res) => res.json({ address: req.ip, scheme: req.protocol }));
app.get('/caller', (req, res) => res.json({ subject: req.cdk8sFn.event.http.auth?.subject ?? null }));
app.get('/slow/:gate', (req, res) => gate(req.params.gate).then(() => res.send('done')));
app.get('/fail', () => Promise.reject(new Error('broken')));
app.get('/stream/:gate', async (req, res) => {
  res.writeHead(200, { 'content-type': 'text/plain' }).write('first');
  await gate(req.params.gate);
  res.end('second');
});
app.get('/invoke', async (req, res) => res.send(await req.cdk8sFn.context.invoke('prices')));
app.get('/careless/:alias', (req, res, next) => {
  req.cdk8sFn.context.publish(req.params.alias, { type: 'placed' });
  res.send('sent');
  next();
});
app.post('/publish', async (req, res) => {
  await req.cdk8sFn.context.publish('orders', { type: 'placed', data: req.body });
  res.status(201).end();
});

module.exports = app;
