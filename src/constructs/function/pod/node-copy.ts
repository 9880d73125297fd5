// How Node gets into an image that has none: an init container on the Node image copies it into a volume.
import { Construct } from 'constructs';
import { Program } from './program';
import { Resources, toQuantity } from './resources';
import { NODE_COPY } from '../../../contract/child';
import { PodProgram, RUNTIME_DIR } from '../../../contract/pod-layout';
import { clusterOf } from '../../core/cluster';
import { podProgramConfigMap } from '../../core/objects/content-config-map';
import { securityContext } from '../../core/pods/container';

const COPY_MOUNT = { name: 'node', mountPath: NODE_COPY.folder };
/** What is written counts against the limit until it is on disk, and Node is over 100 MB. */
const MIN_LIMIT_BYTES = 256 * 1024 * 1024;

/** What the pod and the function's container need. */
export function nodeCopyOf(scope: Construct): Pick<Program, 'volumes' | 'volumeMounts'> {
  const configMap = { name: podProgramConfigMap(scope, PodProgram.copyNode.folder) };
  return {
    volumes: [
      { name: COPY_MOUNT.name, emptyDir: {} },
      { name: NODE_COPY.container, configMap },
    ],
    volumeMounts: [{ ...COPY_MOUNT, readOnly: true }],
  };
}

/** @param own The function's resources. An init container that asks for no more costs the pod nothing. */
export function copyingContainer(scope: Construct, user: number | undefined, own: Resources): object {
  const { requests, limits } = own.resources;
  const limit = toQuantity(Math.max(own.memoryLimitBytes, MIN_LIMIT_BYTES));
  // The pod would otherwise lose that class of service.
  const isGuaranteed = requests.cpu === limits.cpu && requests.memory === limits.memory;
  return {
    name: NODE_COPY.container,
    image: clusterOf(scope).nodeImage,
    command: ['node', `${RUNTIME_DIR}/${PodProgram.copyNode.main}`],
    resources: {
      requests: { cpu: requests.cpu, memory: isGuaranteed ? limit : requests.memory },
      limits: { cpu: limits.cpu, memory: limit },
    },
    volumeMounts: [COPY_MOUNT, { name: NODE_COPY.container, mountPath: RUNTIME_DIR, readOnly: true }],
    securityContext: securityContext(user, true),
  };
}
