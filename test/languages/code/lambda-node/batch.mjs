import { setTimeout as sleep } from 'node:timers/promises';
import { BatchProcessor, EventType, processPartialResponse } from '@aws-lambda-powertools/batch';
import { Logger } from '@aws-lambda-powertools/logger';

// As Powertools' manual has it. Two calls at once would mix their failures up.
const processor = new BatchProcessor(EventType.SQS);
const logger = new Logger({ serviceName: 'books' });

async function book({ body }) {
  await sleep(20);
  if (body === '"bad"') throw new Error('bad');
  logger.warn('Booked', { body });
}

export const handler = (event, context) => processPartialResponse(event, book, processor, { context });
