export const Label = {
  /** On a function's objects and pods: its name. This is the whole selector of a function. */
  FUNCTION: 'cdk8s-fn/function',
  /** On a job function's objects and pods: its name. */
  JOB: 'cdk8s-fn/job',
  /** On a trigger's objects and pods: its name. */
  TRIGGER: 'cdk8s-fn/trigger',
  /** On the ConfigMap that describes a channel, broker or sequence on JetStream: its name. */
  HUB: 'cdk8s-fn/hub',
  /** On the Service and the NetworkPolicy through which a workflow's runs are reached: its name. Its pods have `FUNCTION`. */
  WORKFLOW: 'cdk8s-fn/workflow',
  /** On the objects and pods of the NATS server that a `JetStream` runs: its name. */
  JETSTREAM: 'cdk8s-fn/jetstream',
  /** On the objects and pods of a `JetStream`'s dispatcher: its name. */
  DISPATCHER: 'cdk8s-fn/dispatcher',
  /** On the objects and pods that read a trigger's outside source: the trigger's name. */
  CONNECTOR: 'cdk8s-fn/connector',
  /** On the objects and pods of a chart's waker: its name. */
  WAKER: 'cdk8s-fn/waker',
  /** On the Service of a function under `Scaling.onDemand`, and so on its EndpointSlices: the name of its waker. */
  WOKEN_BY: 'cdk8s-fn/woken-by',
  /** Put beside `WOKEN_BY` by `apply`, while it moves the function to another scaling. The waker then removes no pod. */
  HANDOVER: 'cdk8s-fn/handover',
  /**
   * On a ConfigMap whose name ends in a hash of its content: the name without that hash.
   * Two ConfigMaps of one namespace with the same value are versions of the same thing.
   */
  CONTENT: 'cdk8s-fn/content',
  /** Beside `CONTENT`: `code` for a user's code, `sources` for a listing of what a bundle or an image is made from, `runtime` for this library's. */
  CONTENT_ROLE: 'cdk8s-fn/content-role',
  /** Put on a ScaledObject by `apply`: a digest of its spec. KEDA's copy on the HPA shows that it has read that spec. */
  SPEC_DIGEST: 'cdk8s-fn/spec-digest',
  /** On the Job and the CronJob of a rollout trigger: `before` or `after`. */
  ROLLOUT: 'cdk8s-fn/rollout',
  /** On a Job that runs a batch: the CronJob that holds its template. */
  BATCH_OF: 'cdk8s-fn/batch-of',
  /** On a pod under Knative Serving whose only port also serves metrics: `true`. */
  METRICS: 'cdk8s-fn/metrics',
  /** On a pod in which `apply` tries a function that has no pods. */
  TRIAL: 'cdk8s-fn/trial',
} as const;

export const Annotation = {
  /** On a Job that runs a batch: a short digest of each of its stored events, joined by commas. */
  BATCH_MEMBERS: 'cdk8s-fn/batch-members',
  /** On the ConfigMap that lists an image's sources: that image, which the runner builds and pushes. */
  IMAGE: 'cdk8s-fn/image',
  /** On a ConfigMap of code: the files whose text no plan prints, each by the hash of its key, joined by commas. */
  PRIVATE_FILES: 'cdk8s-fn/private-files',
  /** On a listing of sources, or on unbundled code: where those files are in the project. */
  SOURCE_FOLDER: 'cdk8s-fn/source-folder',
  /** Put on a hook's Job or Pod by `apply`: the number of the revision that started it. */
  REVISION: 'cdk8s-fn/revision',
  /** On the Job of a rollout trigger: when it runs, as versioned JSON. */
  ROLLOUT: 'cdk8s-fn/rollout',
  /** On a function's workload and a trigger's objects: its place in the flow of events, as versioned JSON. */
  TOPOLOGY: 'cdk8s-fn/topology',
} as const;

/** On the pods that a grant lets call a function or a dispatcher, whose Service has this name: `true`. */
export function grantLabel(name: string, namespace: string | undefined): string {
  return `${namespace === undefined ? '' : `${namespace}.`}granted.cdk8s-fn/${name}`;
}
