import * as schemas from '@aws-lambda-powertools/parser/schemas';

export const handler = async (event) => {
  schemas[process.env.SCHEMA].parse(event);
  console.log(`Accepted ${JSON.stringify(event)}`);
  return event.requestContext ? { statusCode: 204 } : undefined;
};
