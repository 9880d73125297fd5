import { randomBytes } from 'node:crypto';
import { Kind } from '../contract/kinds';
import { EVENT_DIR } from '../contract/pod-layout';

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
  env?: { name: string; value?: string; valueFrom?: object }[];
  volumeMounts?: object[];
}

export interface PodTemplate {
  metadata?: Metadata;
  spec: {
    containers: Container[];
    volumes?: { name: string; secret?: { secretName: string } }[];
  };
}

export interface JobTemplate {
  metadata?: Metadata;
  spec: { ttlSecondsAfterFinished?: number; template: PodTemplate };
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

/** Gives the pod its event as a file, as a JobSink does. */
export function mountEvent(template: PodTemplate, secretName: string): void {
  (template.spec.volumes ??= []).push({ name: EVENT_VOLUME, secret: { secretName } });
  for (const container of template.spec.containers) {
    (container.volumeMounts ??= []).push({ name: EVENT_VOLUME, mountPath: EVENT_DIR, readOnly: true });
    // Knative's webhook has put the mode into the JobSink already.
    setVariables(container, { K_EVENT_PATH: EVENT_DIR, K_EXECUTION_MODE: 'batch' });
  }
}

/** Gives a container its event as a variable, as a schedule does. */
export function setEventVariable(container: Container, name: string, secretName: string): void {
  const others = (container.env ?? []).filter((variable) => variable.name !== name);
  container.env = [{ name, valueFrom: { secretKeyRef: { name: secretName, key: EVENT_KEY } } }, ...others];
}

/** The Secret that a Job's pod mounts its event from, if it does. */
export function mountedSecretOf(template: PodTemplate): string | undefined {
  return template.spec.volumes?.find(({ name }) => name === EVENT_VOLUME)?.secret?.secretName;
}

/** @param job The Job as it was created. With none, the Secret is only fit for a dry run. */
export function eventSecret(
  name: string,
  event: Buffer,
  job?: { readonly name: string; readonly uid: string },
): EventSecret {
  const ownerReferences = job && [{ ...Kind.JOB, name: job.name, uid: job.uid, controller: true }];
  return {
    ...Kind.SECRET,
    metadata: { name, ownerReferences },
    immutable: true,
    data: { [EVENT_KEY]: event.toString('base64') },
  };
}
