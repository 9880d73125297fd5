import { join } from 'node:path';
import { Contest } from './harness';
import { DUMMY_KEYS, Moto, REGION } from '../../test/sources/support/moto';
import { sqsUpstream } from '../../test/sources/support/sqs';

/** moto is far slower than SQS, and limits both sides. */
export default async function prepare(): Promise<Contest> {
  const moto = await Moto.start();
  const queueUrl = await moto.createQueue('bench', { VisibilityTimeout: '30' });
  const client = { region: REGION, endpoint: moto.endpoint, credentials: DUMMY_KEYS };
  return {
    upstream: sqsUpstream(moto, queueUrl),
    bare: { file: join(__dirname, 'bare/sqs.ts'), settings: { queueUrl, client } },
    count: 1000,
    stop: () => moto.stop(),
  };
}
