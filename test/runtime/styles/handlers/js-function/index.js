module.exports = (context) => {
  const action = context.request.headers['x-action'];
  if (action === 'throw') throw new Error('no good');
  if (action === 'response') context.response.writeHead(201, { 'content-type': 'text/csv' });
  if (context.cloudevent === undefined) return `a ${context.request.method}`;
  console.log(`${context.cloudevent.type} ${context.cloudevent.data.message}`);
  return { seen: context.cloudevent.id };
};
