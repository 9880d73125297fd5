import { isUtf8 } from 'node:buffer';
import { randomBytes } from 'node:crypto';
import { Message, isJson } from './message';
import { Kind, isKind } from '../../contract/kinds';
import { worksOnObject } from '../../contract/object-job';
import { RuntimeEnv } from '../../contract/runtime-config';
import { RunnerError } from '../../kube/errors';
import { at } from '../../kube/objects/object';
import type { KubeObject } from '../../kube/types';
import {
  INVOKE_EVENT,
  type JobTemplate,
  keepLongEnough,
  mountEvent,
  newSecretName,
  type PodTemplate,
  setEventVariable,
  setVariables,
} from '../../rules/job-event';
import { objectVariablesOf } from '../../rules/object-files';
import { expandVariables } from '../../topology';
import { Target, jobOf } from '../find';

/** Linux allows 128 KiB for one variable. */
const MAX_EVENT_BYTES = 120 * 1024;

export interface PlannedJob {
  readonly manifest: KubeObject;
  readonly eventId: string;
  /** Not set if the Job runs with the event that its template has. */
  readonly secret?: { readonly name: string; readonly event: Buffer };
}

/** A Job like those that a CronJob or a JobSink makes, which finds its event where they put it. */
export function jobFor({ object, namespace, name: jobName }: Target, message: Message): PlannedJob {
  const isSink = isKind(object, Kind.JOB_SINK);
  const { metadata, spec } = structuredClone(at<JobTemplate>(object, 'spec', isSink ? 'job' : 'jobTemplate')!);
  const name = `${object.metadata.name.slice(0, 52)}-run-${randomBytes(3).toString('hex')}`;
  const { id = name, ...attributes } = attributesOf(message);
  const hasObject = worksOnObject(spec.template.spec);
  const isMounted = isSink || hasObject;
  const usual = isMounted ? { ...INVOKE_EVENT, id, time: new Date().toISOString() } : scheduledEventOf(spec.template);
  const event = eventText({ ...usual, ...attributes }, message, isSink || jobOf(object) !== undefined);
  if (Buffer.byteLength(event) > MAX_EVENT_BYTES) {
    throw new RunnerError(
      'input',
      `The event is larger than the ${MAX_EVENT_BYTES / 1024} KiB that fit in a Job. Store the data, and send its address.`,
    );
  }
  if (hasObject && objectVariablesOf(event).STORAGE_OBJECT_KEY === '') {
    throw new RunnerError(
      'input',
      `The job function "${jobName}" works on an object of a bucket. Name one in the body: {"key":"in/photo.png"}.`,
    );
  }
  const isGiven = message.body.length > 0 || Object.keys(attributes).length > 0;
  const secret = isSink || isGiven ? { name: newSecretName(name), event: Buffer.from(event) } : undefined;
  if (isMounted) {
    mountEvent(spec.template, secret!.name);
  } else {
    const [container] = spec.template.spec.containers;
    setVariables(container, { [RuntimeEnv.EVENT]: event, [RuntimeEnv.EVENT_ID]: id });
    if (secret) setEventVariable(container, RuntimeEnv.EVENT, secret.name);
  }
  keepLongEnough({ spec });
  // It goes when its template does. With the CronJob as its controller, it would count towards that one's history.
  const owner = {
    apiVersion: object.apiVersion,
    kind: object.kind,
    name: object.metadata.name,
    uid: object.metadata.uid,
  };
  const own = {
    labels: metadata?.labels,
    annotations: metadata?.annotations,
    name,
    namespace,
    ownerReferences: [owner],
  };
  return { manifest: { ...Kind.JOB, metadata: own, spec }, eventId: id, secret };
}

function scheduledEventOf({ spec }: PodTemplate): object {
  const text = spec.containers[0].env?.find(({ name }) => name === RuntimeEnv.EVENT)?.value;
  return text === undefined ? INVOKE_EVENT : JSON.parse(expandVariables(text, {}));
}

function attributesOf({ headers, event }: Message): Record<string, string> {
  const given = Object.entries(headers).flatMap(([name, value]) =>
    name.startsWith('ce-') ? [[name.slice('ce-'.length), String(value)]] : [],
  );
  return { ...Object.fromEntries(given), ...event };
}

/** The event in the structured format. A body takes the place of any data that it has. */
function eventText(event: object, { headers, body }: Message, takesBytes: boolean): string {
  if (body.length === 0) return JSON.stringify(event);
  const datacontenttype = String(headers['content-type']);
  const bare = { ...event, datacontenttype, data: undefined };
  if (/^[^;]*[/+]json\s*(;|$)/i.test(datacontenttype)) {
    // As it is, since parsing would round large numbers.
    if (isJson(body)) return `${JSON.stringify(bare).slice(0, -1)},"data":${body.toString().trim()}}`;
    throw new RunnerError('input', 'The body is not valid JSON. Correct it, or give another Content-Type.');
  }
  if (/^text\//i.test(datacontenttype) && isUtf8(body)) return JSON.stringify({ ...bare, data: body.toString() });
  if (takesBytes) return JSON.stringify({ ...bare, data_base64: body.toString('base64') });
  throw new RunnerError('input', 'A schedule sends only JSON or text. Invoke what it calls instead.');
}
