exports.handle = async (context, body) => ({ greeting: `Hello, ${body.name}` });
