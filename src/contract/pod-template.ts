import { Kind, ObjectType, isKind } from './kinds';

export interface PodTemplateOf<Spec = Record<string, unknown>> {
  metadata?: { labels?: Record<string, string>; annotations?: Record<string, string> };
  spec: Spec;
}

interface Holder<Spec> {
  readonly template?: PodTemplateOf<Spec>;
  readonly jobTemplate?: { readonly spec?: Holder<Spec> };
  readonly job?: { readonly spec?: Holder<Spec> };
  readonly jobTargetRef?: Holder<Spec>;
}

/** The template of the pods that a workload starts, now or later. */
export function podTemplateOf<Spec = Record<string, unknown>>(object: ObjectType): PodTemplateOf<Spec> | undefined {
  const { spec } = object as { spec?: Holder<Spec> };
  if (isKind(object, Kind.CRON_JOB)) return spec?.jobTemplate?.spec?.template;
  if (isKind(object, Kind.JOB_SINK)) return spec?.job?.spec?.template;
  if (isKind(object, Kind.SCALED_JOB)) return spec?.jobTargetRef?.template;
  const isWorkload = isKind(
    object,
    Kind.DEPLOYMENT,
    Kind.STATEFUL_SET,
    Kind.DAEMON_SET,
    Kind.JOB,
    Kind.KNATIVE_SERVICE,
  );
  return isWorkload ? spec?.template : undefined;
}
