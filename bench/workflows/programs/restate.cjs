const restate = require('@restatedev/restate-sdk');

async function run(context, steps) {
  let sum = 0;
  for (let index = 0; index < steps; index++) sum += await context.run(`step-${index}`, () => 1);
  return sum;
}

restate.serve({ services: [restate.workflow({ name: 'count', handlers: { run } })], port: Number(process.env.PORT) });
