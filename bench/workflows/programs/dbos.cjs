const { createServer } = require('node:http');
const { json } = require('node:stream/consumers');
const { DBOS } = require('@dbos-inc/dbos-sdk');

const count = DBOS.registerWorkflow(
  async (steps) => {
    let sum = 0;
    for (let index = 0; index < steps; index++) sum += await DBOS.runStep(async () => 1, { name: `step-${index}` });
    return sum;
  },
  { name: 'count' },
);

// A connection for each run that is under way, so that all can share a commit.
DBOS.setConfig({ name: 'bench', systemDatabaseUrl: process.env.DATABASE_URL, systemDatabasePoolSize: 50, logLevel: 'error' });
DBOS.launch().then(() =>
  createServer(async (request, response) => {
    const steps = await json(request);
    response.end(JSON.stringify(await DBOS.withNextWorkflowID(request.url.slice(1), () => count(steps))));
  }).listen(process.env.PORT, '127.0.0.1'),
);
