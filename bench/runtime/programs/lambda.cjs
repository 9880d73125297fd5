exports.handler = async (event) => ({ greeting: `Hello, ${JSON.parse(event.body).name}` });
