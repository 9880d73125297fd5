exports.handler = async (request, response) => {
  response.json({ greeting: `Hello, ${request.body.name}` });
};
