import { ApiObject } from 'cdk8s';
import { Construct } from 'constructs';
import { diskReporter } from './disk-reporter';
import { ServerPasswords } from './passwords';
import { MAX_EVENT_BYTES } from '../../contract/dispatcher';
import { Kind } from '../../contract/kinds';
import { Label } from '../../contract/labels';
import { Checker, show } from '../core/checks/checker';
import { serviceUrl } from '../core/cluster';
import { createContentConfigMap, DIGEST_LENGTH } from '../core/objects/content-config-map';
import { checkObjectName, hashOf } from '../core/objects/names';
import { namespaceOf } from '../core/objects/references';
import { fieldEnv, userOf } from '../core/pods/container';
import { checkImage } from '../core/pods/images';
import { libraryPodTemplate } from '../core/pods/library-pod';
import { antiAffinityOf, createDisruptionBudget, createObject, late, Workload } from '../core/pods/library-workload';
import { PodSelection } from '../core/target';
import { AnyPeer, fromConfig, resolvePeers, tcp } from '../function/peers';

export interface ServerSettings {
  readonly name: string;
  readonly replicas: number;
  readonly diskBytes: number;
  readonly passwords: ServerPasswords;
  readonly storageClass?: string;
  readonly image?: string;
  readonly syncWrites?: boolean;
  readonly allowFrom?: readonly AnyPeer[];
  readonly client: PodSelection;
}

const IMAGE = 'nats:2.15-alpine';
const Port = { client: 4222, cluster: 6222 } as const;
const MONITOR_PORT = 8222;
const DATA_DIR = '/data';
const CONFIG_DIR = '/etc/cdk8s-fn';
const RUN_DIR = '/var/run/nats';
const PID_FILE = `${RUN_DIR}/nats.pid`;
/** The configuration with the passwords in it. */
const LOCKED_CONFIG = `${RUN_DIR}/nats.conf`;
const SIGN_IN_FILE = `${RUN_DIR}/sign-in`;
/** The official images have a shell's tools only in their Alpine tags. */
const IMAGE_WITH_NO_WGET = /^(.*\/library\/|docker\.io\/)?nats(:(?!.*alpine)|$)/;
/** In lame-duck mode a server hands over what it leads before it closes its connections. */
const HAND_OVER = { preStop: { exec: { command: ['nats-server', `-sl=ldm=${PID_FILE}`] } } };
/** A full disk has wiped a stream (nats-io/nats-server#5382), so the server stops short of it. */
const DISK_SHARE = 0.9;

export function serverUrl(scope: Construct, name: string): string {
  return `${serviceUrl(scope, `${name}-nats`, namespaceOf(scope)).replace('http', 'nats')}:${Port.client}`;
}

/** Creates the NATS servers, and gives their StatefulSet. */
export function createServer(scope: Construct, settings: ServerSettings): ApiObject {
  const { replicas, diskBytes, storageClass, passwords } = settings;
  const check = new Checker(scope);
  if (storageClass !== undefined) checkObjectName(check, 'storageClass', storageClass);
  const image = checkImage(check, 'image', settings.image ?? IMAGE);
  if (IMAGE_WITH_NO_WGET.test(settings.image ?? IMAGE)) {
    check.fail(
      `\`image\` is ${show(settings.image)}, which has no wget for the health checks. Use a tag that ends in "-alpine".`,
    );
  }
  const workload = { scope, name: `${settings.name}-nats`, labels: { [Label.JETSTREAM]: settings.name } };
  const { name, labels } = workload;
  const peers = { ...workload, name: `${name}-peers` };
  const text = configOf(settings, name, peers.name);
  const config = createContentConfigMap(scope, 'Config', {
    baseName: `${name}-config`,
    role: 'runtime',
    digest: hashOf(text, DIGEST_LENGTH),
    labels,
    data: { 'nats.conf': text },
  });

  const port = (key: keyof typeof Port): object => ({ name: `tcp-${key}`, port: Port[key], protocol: 'TCP' });
  // Publishes wait while the only server restarts. It takes clients as soon as it listens, and before any probe says so.
  const publishNotReadyAddresses = replicas === 1 || undefined;
  createObject(workload, Kind.SERVICE, {
    spec: { selector: labels, ports: [port('client')], publishNotReadyAddresses },
  });
  // The servers must find each other to become ready.
  createObject(peers, Kind.SERVICE, {
    spec: { selector: labels, ports: [port('cluster')], clusterIP: 'None', publishNotReadyAddresses: true },
  });
  createNetworkPolicy(workload, settings);
  createDisruptionBudget(workload);

  // A server that joins a cluster deletes the streams that it had alone. With claims of their own, a change of
  // `replicas` is refused as immutable, and a forced one leaves the old data where it is.
  const claim = replicas === 1 ? 'data' : 'replica';
  const render = (): object => {
    const run = { name: 'run', mountPath: RUN_DIR };
    const { initContainers, volumes } = passwords.forServer(
      [`${CONFIG_DIR}/nats.conf`, LOCKED_CONFIG, SIGN_IN_FILE],
      [{ name: 'config', mountPath: CONFIG_DIR, readOnly: true }, run],
    );
    return libraryPodTemplate(scope, {
      labels,
      container: {
        ...containerOf(image, [{ name: claim, mountPath: DATA_DIR }, run]),
        lifecycle: replicas > 1 ? HAND_OVER : undefined,
      },
      sidecars: [
        diskReporter({
          image,
          port: Port.client,
          dataDir: DATA_DIR,
          signInFile: SIGN_IN_FILE,
          volumeMounts: [{ name: claim, mountPath: DATA_DIR }, run].map((mount) => ({ ...mount, readOnly: true })),
        }),
      ],
      spec: {
        serviceAccountName: passwords.account,
        affinity: replicas > 1 ? antiAffinityOf(workload) : undefined,
        securityContext: { fsGroup: userOf(scope), fsGroupChangePolicy: 'OnRootMismatch' },
        terminationGracePeriodSeconds: 60,
        initContainers,
        volumes: [
          { name: 'config', configMap: { name: config.name } },
          { name: 'run', emptyDir: { medium: 'Memory' } },
          ...volumes,
        ],
      },
    });
  };
  const storage = `${Math.ceil(diskBytes / 1024 ** 2)}Mi`;
  return createObject(workload, Kind.STATEFUL_SET, {
    spec: {
      replicas,
      serviceName: peers.name,
      // One server of three never passes its startup probe, so pods that started in order would wait for ever.
      podManagementPolicy: 'Parallel',
      revisionHistoryLimit: 1,
      selector: { matchLabels: labels },
      template: late(scope, render),
      volumeClaimTemplates: [
        {
          // The API server adds these two, and Argo CD would show them as a difference.
          ...Kind.CLAIM,
          metadata: { name: claim },
          spec: {
            accessModes: ['ReadWriteOnce'],
            storageClassName: storageClass,
            resources: { requests: { storage } },
          },
        },
      ],
    },
  });
}

/** It has no password. The pod's init container adds those. */
function configOf({ replicas, diskBytes, syncWrites = true }: ServerSettings, name: string, peers: string): string {
  const routes = Array.from({ length: replicas }, (_, index) => `"nats://${name}-${index}.${peers}:${Port.cluster}"`);
  return [
    'server_name: $POD_NAME',
    `port: ${Port.client}`,
    `http_port: ${MONITOR_PORT}`,
    `pid_file: "${PID_FILE}"`,
    `max_payload: ${2 * MAX_EVENT_BYTES}`,
    'lame_duck_grace_period: 2s',
    'lame_duck_duration: 30s',
    'jetstream {',
    `  store_dir: "${DATA_DIR}"`,
    `  max_file_store: ${Math.floor(diskBytes * DISK_SHARE)}`,
    '  max_memory_store: 0',
    ...(syncWrites ? ['  sync_interval: always'] : []),
    '}',
    ...(replicas > 1
      ? [
          'cluster {',
          `  name: "${name}"`,
          `  port: ${Port.cluster}`,
          '  no_advertise: true',
          `  routes: [${routes.join(', ')}]`,
          '}',
        ]
      : []),
    '',
  ].join('\n');
}

function containerOf(image: string, volumeMounts: readonly object[]): object {
  // Monitoring listens on loopback, where the kubelet's own HTTP probe cannot go.
  const health = (query: string): string => `wget -q -Y off -O - http://127.0.0.1:${MONITOR_PORT}/healthz${query}`;
  // After one failed write a stream takes no more until the server restarts. wget shows no body of a failure.
  const details = `printf 'GET /healthz?details=true HTTP/1.0\\r\\n\\r\\n' | nc 127.0.0.1 ${MONITOR_PORT}`;
  const isAlive = `${health('?js-enabled-only=true')} && ! ${details} | grep 'write error'`;
  const probe = (script: string, settings: object): object => ({
    exec: { command: ['sh', '-c', script] },
    timeoutSeconds: 5,
    ...settings,
  });
  return {
    name: 'nats',
    image,
    command: ['nats-server', '--config', LOCKED_CONFIG],
    env: [fieldEnv('POD_NAME', 'metadata.name'), { name: 'GOMEMLIMIT', value: '800MiB' }],
    ports: Object.entries(Port).map(([name, containerPort]) => ({ name, containerPort, protocol: 'TCP' })),
    // Reading a large store back may take a quarter of an hour.
    startupProbe: probe(health(''), { periodSeconds: 1, failureThreshold: 900 }),
    readinessProbe: { tcpSocket: { port: Port.client }, periodSeconds: 5, timeoutSeconds: 5 },
    livenessProbe: probe(isAlive, { periodSeconds: 10, timeoutSeconds: 10 }),
    resources: { requests: { cpu: '50m', memory: '128Mi' }, limits: { memory: '1Gi' } },
    volumeMounts,
  };
}

function createNetworkPolicy(workload: Workload, { client, allowFrom = [] }: ServerSettings): void {
  const { scope, labels } = workload;
  const clients = [fromConfig({ pods: client }), ...resolvePeers(new Checker(scope), 'allowFrom', allowFrom)];
  const ingress = [
    { from: clients.flatMap((peer) => peer.selectors(namespaceOf(scope))), ports: [tcp(Port.client)] },
    { from: [{ podSelector: { matchLabels: labels } }], ports: [tcp(Port.cluster)] },
  ];
  createObject(workload, Kind.NETWORK_POLICY, {
    spec: { podSelector: { matchLabels: labels }, policyTypes: ['Ingress'], ingress },
  });
}
