import middy from '@middy/core';
import httpErrorHandler from '@middy/http-error-handler';
import jsonBodyParser from '@middy/http-json-body-parser';

export const handler = middy()
  .use(jsonBodyParser())
  .use(httpErrorHandler({ logger: false }))
  .handler(async ({ body }) => ({ statusCode: 201, body: `${body.count} cups` }));
