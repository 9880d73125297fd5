const express = require('express');
const serverless = require('serverless-http');

const app = express();
app.post('/items/:sku', express.raw({ type: '*/*' }), ({ params, query, body, headers }, response) =>
  response.cookie('a', '1').cookie('b', '2').json({ ...params, query, hex: body.toString('hex'), cookie: headers.cookie }),
);
exports.handler = serverless(app);
