import { type Delivered, type Shape, timeOf } from './delivered';
import { jsonOf } from './direct';
import { ACCOUNT, arnOf, REGION } from '../identity';

/** A batch is a list of envelopes, as EventBridge Pipes gives it. */
export const envelopes: Shape = (events, { isBatch }) => {
  const texts = events.map((event) => {
    const { type, source, subject } = event.attributes;
    return envelopeOf(event, { 'detail-type': type, source, resources: subject === undefined ? [] : [subject] });
  });
  return isBatch ? `[${texts.join()}]` : texts[0];
};

/** A schedule's `payload` is the whole event, as a rule's constant input is. */
export const scheduledEvent: Shape = ([event]) => {
  if (event.body.length > 0) return jsonOf(event.body, event.attributes.datacontenttype);
  const rule = arnOf('events', `rule/${event.attributes.source.split('/').pop()}`);
  return envelopeOf(event, { 'detail-type': 'Scheduled Event', source: 'aws.events', resources: [rule] });
};

function envelopeOf(event: Delivered, fields: object): string {
  const { attributes, body } = event;
  const time = timeOf(event).toISOString().replace(/\.\d+/, '');
  const head = JSON.stringify({ version: '0', id: attributes.id, account: ACCOUNT, time, region: REGION, ...fields });
  return `${head.slice(0, -1)},"detail":${body.length === 0 ? '{}' : jsonOf(body, attributes.datacontenttype)}}`;
}
