import { unescape } from 'node:querystring';
import type { IncomingCall } from './calls';
import { readMessage } from './message';
import { Refusal } from '../../runtime/shared/refusal';
import type { LocalBuckets } from '../buckets';

/** Serves `/bucket/NAME`, which lists the keys, and `/bucket/NAME/KEY`, which takes PUT and GET. */
export async function serveBucket(
  call: IncomingCall,
  buckets: LocalBuckets,
  name: string,
  encodedKey: string,
): Promise<void> {
  const objects = buckets.objectsOf(name);
  const key = unescape(encodedKey);
  const { method } = call.request;
  if (method === 'PUT' && key !== '') {
    buckets.put(name, key, (await readMessage(call.request)).body);
    return call.answer(202);
  }
  if (method !== 'GET') {
    throw new Refusal(405, `PUT a file to /bucket/${name}/KEY, or GET one.`, [['allow', 'GET, PUT']]);
  }
  if (key === '') return call.answer(200, { keys: [...objects.keys()].sort() });
  const body = objects.get(key);
  if (body === undefined) throw new Refusal(404, `There is no such object. /bucket/${name} lists the keys.`);
  return call.answerBytes(body);
}
