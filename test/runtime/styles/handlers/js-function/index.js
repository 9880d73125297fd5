module.exports = (context) => {
  if (context.cloudevent === undefined) return `a ${context.request.method}`;
  console.log(`${context.cloudevent.type} ${context.cloudevent.data.message}`);
  return { seen: context.cloudevent.id };
};
