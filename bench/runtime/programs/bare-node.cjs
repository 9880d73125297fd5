require('node:http').createServer((request, response) => {
  const pieces = [];
  request.on('data', (piece) => pieces.push(piece)).on('end', () => {
    response.setHeader('content-type', 'application/json');
    response.end(JSON.stringify({ greeting: `Hello, ${JSON.parse(Buffer.concat(pieces)).name}` }));
  });
}).listen(process.env.PORT, '127.0.0.1');
