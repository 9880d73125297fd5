const { WebSocketServer } = require('ws');

const { HOST, PORT, VERSION } = process.env;
new WebSocketServer({ host: HOST, port: Number(PORT) }).on('connection', (socket, { headers }) => {
  socket.on('message', (text) => socket.send(`${VERSION} ${headers['cdk8s-fn-subject']}: ${text}`));
});
