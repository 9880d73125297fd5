import { recordsOf } from './notifications';
import { PollInput } from './poll-input';
import { WebhookInput } from './webhook-input';
import type { BucketSettings } from '../../../../contract/inputs/bucket';
import type { CreateInput } from '../../host';
import { SqsInput } from '../../shared/sqs-input';

// The containers that move a job's files run this bundle too, so a chart holds the S3 client once.
export { transfer } from './transfer';

export const createInput: CreateInput<BucketSettings> = (settings, host) => {
  const { by } = settings;
  switch (by.kind) {
    case 'poll':
      return new PollInput(settings, by, host);
    case 'sqs':
      return new SqsInput(by.queue, host, ({ Body = '' }) => recordsOf(settings, Body));
    case 'webhook':
      return new WebhookInput(host, (body) => recordsOf(settings, body));
  }
};
