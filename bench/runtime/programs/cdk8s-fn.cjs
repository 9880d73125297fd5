exports.handler = async (event) => ({ greeting: `Hello, ${event.data.name}` });
