import { randomBytes } from 'node:crypto';
import { objectVariablesOf } from './object-files';
import { Kind } from '../contract/kinds';
import { allContainersOf, isTransfer, OBJECT_VARIABLES, worksOnObject } from '../contract/object-job';
import { EVENT_DIR, FUNCTION_CONTAINER } from '../contract/pod-layout';
import { RuntimeEnv } from '../contract/runtime-config';

// How an event reaches a Job that is made from a template, by `invoke` or by a dispatcher.
//
// The event is in a Secret. The Job is created first, and its pod waits for the Secret, which the Job owns from the
// start. So no Secret outlives its Job, and the only permission that is needed is to create one. If whoever starts
// the Job is killed in between, a dispatcher goes on when it gets the event again, and else the Job's deadline ends it.

interface Metadata {
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
}

interface Container {
  name?: string;
  env?: { name: string; value?: string; valueFrom?: object }[];
  volumeMounts?: object[];
}

export interface PodTemplate {
  metadata?: Metadata;
  spec: {
    initContainers?: Container[];
    containers: Container[];
    volumes?: { name: string; secret?: { secretName: string } }[];
  };
}

export interface JobTemplate {
  metadata?: Metadata;
  spec: { ttlSecondsAfterFinished?: number; template: PodTemplate };
}

export interface CreatedJob {
  readonly metadata: { readonly name: string; readonly uid: string };
  readonly spec: JobTemplate['spec'];
}

interface EventSecret {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: { readonly name: string; readonly ownerReferences?: object[] };
  readonly [field: string]: unknown;
}

/** The event of a run that `invoke` starts, where no trigger gives it one. */
export const INVOKE_EVENT = { specversion: '1.0', type: 'cdk8s-fn.invoke', source: '/cdk8s-fn/invoke' } as const;

/** What a Secret holds. */
export const MAX_JOB_EVENT_BYTES = 1024 * 1024;
export const MIN_TTL_SECONDS = 60;
/** The same as in the Jobs of a Knative JobSink. */
const EVENT_VOLUME = 'jobsink-event';
const EVENT_KEY = 'event';
const SCHEDULE_VARIABLES: readonly string[] = [RuntimeEnv.EVENT, RuntimeEnv.EVENT_ID];

/** Keeps a finished Job long enough to learn how it ended. */
export function keepLongEnough({ spec }: JobTemplate): void {
  if (spec.ttlSecondsAfterFinished !== undefined) {
    spec.ttlSecondsAfterFinished = Math.max(spec.ttlSecondsAfterFinished, MIN_TTL_SECONDS);
  }
}

export function setVariables(container: Container, values: Readonly<Record<string, string>>): void {
  container.env = [
    // Kubernetes would expand `$(NAME)`.
    ...Object.entries(values).map(([name, value]) => ({ name, value: value.replaceAll('$', () => '$$') })),
    ...(container.env ?? []).filter(({ name }) => !Object.hasOwn(values, name)),
  ];
}

/** A Job may take the name of one that is gone, while that one's Secret is still about to be deleted. */
export function newSecretName(job: string): string {
  return `${job}-${randomBytes(4).toString('hex')}`;
}

/** Gives the pod its event as a file, as a JobSink does. A job that works on an object also gets that as variables. */
export function mountEvent({ spec }: PodTemplate, secretName: string): void {
  (spec.volumes ??= []).push({ name: EVENT_VOLUME, secret: { secretName } });
  const hasObject = worksOnObject(spec);
  const readers = hasObject
    ? allContainersOf(spec).filter((container) => container.name === FUNCTION_CONTAINER || isTransfer(container))
    : spec.containers;
  for (const container of readers) {
    container.env = container.env?.filter(({ name }) => !SCHEDULE_VARIABLES.includes(name));
    for (const name of hasObject ? OBJECT_VARIABLES : []) setEventVariable(container, name, secretName, name);
    (container.volumeMounts ??= []).push({ name: EVENT_VOLUME, mountPath: EVENT_DIR, readOnly: true });
    // Knative's webhook has put the mode into the JobSink already.
    setVariables(container, { K_EVENT_PATH: EVENT_DIR, K_EXECUTION_MODE: 'batch' });
  }
}

/** Gives a container its event as a variable, as a schedule does. */
export function setEventVariable(container: Container, name: string, secretName: string, key = EVENT_KEY): void {
  const others = (container.env ?? []).filter((variable) => variable.name !== name);
  container.env = [{ name, valueFrom: { secretKeyRef: { name: secretName, key } } }, ...others];
}

/** The Secret that a Job's pod mounts its event from, if it does. */
export function mountedSecretOf(template: PodTemplate): string | undefined {
  return template.spec.volumes?.find(({ name }) => name === EVENT_VOLUME)?.secret?.secretName;
}

/** @param job The Job as it was created. With none, the Secret is only fit for a dry run. */
export function eventSecret(name: string, event: Buffer, job?: CreatedJob): EventSecret {
  const ownerReferences = job && [{ ...Kind.JOB, name: job.metadata.name, uid: job.metadata.uid, controller: true }];
  const variables = job && worksOnObject(job.spec.template.spec) ? objectVariablesOf(event.toString()) : {};
  const values = [...Object.entries<string>(variables), [EVENT_KEY, event] as const];
  return {
    ...Kind.SECRET,
    metadata: { name, ownerReferences },
    immutable: true,
    data: Object.fromEntries(values.map(([key, value]) => [key, Buffer.from(value).toString('base64')])),
  };
}
