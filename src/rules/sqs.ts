export const AWS_REGION = /^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/;

const QUEUE_URL = /^https?:\/\/([\w.-]+|\[[\da-f:]+\])(:\d{1,5})?(\/[\w.-]+)+\/([\w-]{1,80}|[\w-]{1,75}\.fifo)$/i;
/** The hosts of today, those of a VPC endpoint and of FIPS, and the old `REGION.queue.amazonaws.com`. */
const REGION_IN_HOST = /(?:^|\.)([a-z]{2,4}(?:-[a-z]+)+-\d+)\.(?:queue\.|vpce\.)?(?:amazonaws\.|api\.)/;

/** The name of the queue at an SQS URL, and its region if the host is AWS's. Nothing for any other text. */
export function parseQueueUrl(text: string): { name: string; region?: string } | undefined {
  const match = QUEUE_URL.exec(text);
  if (match === null || !URL.canParse(text)) return undefined;
  const host = match[1].toLowerCase();
  return { name: match[4], region: host === 'queue.amazonaws.com' ? 'us-east-1' : REGION_IN_HOST.exec(host)?.[1] };
}
