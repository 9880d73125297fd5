import { WorkloadContext } from './workload';
import { RuntimeEnv } from '../../../contract/runtime-config';
import { SERVING_VARIABLES } from '../../../rules/names';
import { Checker, show } from '../../core/checks/checker';
import { clusterOf } from '../../core/cluster';
import { PodSpec } from '../pod/pod';

// What Knative Serving's webhook accepts. Its schema lists the fields behind flags too, so it proves nothing here.

const ALLOWED_POD_FIELDS = [
  'serviceAccountName',
  'containers',
  'volumes',
  'imagePullSecrets',
  'enableServiceLinks',
  'automountServiceAccountToken',
];
const FLAGGED_POD_FIELDS = [
  'affinity',
  'topologySpreadConstraints',
  'hostAliases',
  'nodeSelector',
  'runtimeClassName',
  'tolerations',
  'securityContext',
  'shareProcessNamespace',
  'priorityClassName',
  'schedulerName',
  'dnsPolicy',
  'dnsConfig',
  'hostIPC',
  'hostPID',
  'hostNetwork',
];
const VOLUME_FLAGS: Record<string, string> = {
  persistentVolumeClaim: 'persistent-volume-claim',
  hostPath: 'volumes-hostpath',
  csi: 'volumes-csi',
  ephemeral: 'volumes-ephemeral',
  image: 'volumes-image',
};
const REFUSED_CONTAINER_FIELDS = ['lifecycle', 'stdin', 'stdinOnce', 'tty', 'volumeDevices'];
const REFUSED_SECURITY_FIELDS = [
  'appArmorProfile',
  'fsGroupChangePolicy',
  'procMount',
  'seLinuxChangePolicy',
  'seLinuxOptions',
  'supplementalGroupsPolicy',
  'sysctls',
  'windowsOptions',
];
const RESERVED_PORTS = [8008, 8012, 8013, 8022, 8112, 9090, 9091];
const TYPED_ANNOTATIONS = /^autoscaling\.knative\.dev\/(min-?scale|max-?scale|metric|target|class)$/i;

/** Checks the pod as it will be emitted, so that patches are covered too. */
export function checkServingAccepts({ scope, pod, server, annotations = {} }: WorkloadContext): void {
  const check = new Checker(scope);
  const { metadata, spec } = server.renderPod();
  const refuse = (what: string, fix: string): void => check.fail(`Knative Serving refuses ${what}. ${fix}`);

  const enabled = clusterOf(scope).servingFeatures ?? [];
  for (const [what, suffix] of flagsNeeded(spec)) {
    const flag = `kubernetes.podspec-${suffix}`;
    if (!enabled.includes(flag)) {
      refuse(
        `${what} unless the flag "${flag}" is enabled in its ConfigMap config-features`,
        `Once it is, say so with Cluster.configure(scope, { servingFeatures: ["${flag}"] }).`,
      );
    }
  }
  if (
    spec.containers[0].env?.some(({ name }) => name === RuntimeEnv.NAMESPACE) &&
    !enabled.includes('kubernetes.podspec-fieldref')
  ) {
    refuse(
      'the variable from which a function learns where to publish when its chart has no namespace',
      'Give the chart a `namespace`.',
    );
  }

  const known = [...ALLOWED_POD_FIELDS, ...FLAGGED_POD_FIELDS, 'initContainers'];
  const refusedFields = [
    ...presentFields(spec).filter((field) => !known.includes(field)),
    ...spec.containers.flatMap(presentFields).filter((field) => REFUSED_CONTAINER_FIELDS.includes(field)),
    ...[spec, ...spec.containers]
      .flatMap(({ securityContext }) => presentFields(securityContext ?? {}))
      .filter((field) => REFUSED_SECURITY_FIELDS.includes(field)),
  ];
  refusedFields.forEach((field) =>
    refuse(`the field ${show(field)}`, 'Remove the patch that sets it, or use another `scaling`.'),
  );

  for (const { name } of spec.containers[0].env?.filter((variable) => SERVING_VARIABLES.includes(variable.name)) ??
    []) {
    refuse(
      `the variable ${name}, which it sets itself`,
      name === 'PORT' ? 'Use Code.fromImage(image, { port }).' : 'Remove it from `env`.',
    );
  }
  if (RESERVED_PORTS.includes(server.port)) {
    refuse(`the port ${server.port}, which its proxy uses`, `Use none of ${RESERVED_PORTS.join(', ')}.`);
  }
  for (const key of Object.keys(annotations).filter((name) => name.startsWith('autoscaling.knative.dev/'))) {
    refuse(
      `${show(key)} among \`annotations\``,
      'Use the options of Scaling.knative(), or `podAnnotations` for what they lack.',
    );
  }
  for (const key of Object.keys(metadata.annotations ?? {})) {
    if (TYPED_ANNOTATIONS.test(key)) {
      check.fail(`\`podAnnotations\` has ${show(key)}, which Scaling.knative() decides. Use its options.`);
    } else if (key.startsWith('networking.knative.dev')) {
      refuse(`${show(key)} among \`podAnnotations\``, 'Move it to `annotations`.');
    }
  }
  if (pod.needsToken && (pod.serviceAccount as { automountToken?: boolean }).automountToken === false) {
    refuse(
      'a pod that asks for its token, and this ServiceAccount does not offer one',
      'Create it with `automountToken: true`.',
    );
  }
}

function presentFields(object: object): string[] {
  return Object.entries(object)
    .filter(([, value]) => value !== undefined)
    .map(([field]) => field);
}

/** Pairs of what is used and the end of its flag's name. */
function flagsNeeded(spec: PodSpec): Array<[string, string]> {
  const needed = presentFields(spec)
    .filter((field) => FLAGGED_POD_FIELDS.includes(field))
    .map((field): [string, string] => [`the pod's \`${field}\``, field.toLowerCase()]);
  if (spec.initContainers !== undefined) needed.push(['init containers', 'init-containers']);

  for (const volume of (spec.volumes ?? []) as Array<{ persistentVolumeClaim?: { readOnly?: boolean } }>) {
    needed.push(
      ...presentFields(volume)
        .filter((type) => type in VOLUME_FLAGS)
        .map((type): [string, string] => [`a ${type} volume`, VOLUME_FLAGS[type]]),
    );
    if (volume.persistentVolumeClaim && !volume.persistentVolumeClaim.readOnly) {
      needed.push(['a writable claim', 'persistent-volume-write']);
    }
  }
  for (const { name, valueFrom = {} } of spec.containers.flatMap(({ env }) => env ?? [])) {
    if (name !== RuntimeEnv.NAMESPACE && ('fieldRef' in valueFrom || 'resourceFieldRef' in valueFrom)) {
      needed.push([`the variable ${name}, which reads a field of the pod,`, 'fieldref']);
    }
  }
  return needed;
}
