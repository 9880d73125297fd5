import { ApiObject } from 'cdk8s';
import { Construct } from 'constructs';
import { antiAffinityOf, createDisruptionBudget, createObject, late, Workload } from './workload';
import { MAX_EVENT_BYTES, NATS_USER } from '../contract/dispatcher';
import { Kind } from '../contract/kinds';
import { Label } from '../contract/labels';
import { Checker } from '../core/checker';
import { serviceUrl } from '../core/cluster';
import { EnvVar, userOf } from '../core/container';
import { createContentConfigMap, DIGEST_LENGTH } from '../core/content-config-map';
import { checkImage } from '../core/images';
import { libraryPodTemplate } from '../core/library-pod';
import { checkObjectName, hashOf } from '../core/names';
import { namespaceOf } from '../core/references';
import { PodSelection } from '../core/target';
import { AnyPeer, fromConfig, resolvePeers, tcp } from '../function/peers';

export interface ServerSettings {
  readonly name: string;
  readonly replicas: number;
  readonly diskBytes: number;
  readonly secretName?: string;
  readonly storageClass?: string;
  readonly image?: string;
  readonly syncWrites?: boolean;
  readonly allowFrom?: readonly AnyPeer[];
  readonly client: PodSelection;
}

const IMAGE = 'nats:2.12-alpine';
const Port = { client: 4222, cluster: 6222, monitor: 8222 } as const;
const DATA_DIR = '/data';
const CONFIG_DIR = '/etc/cdk8s-fn';
const PID_FILE = '/var/run/nats/nats.pid';
/** A full disk has wiped a stream (nats-io/nats-server#5382), so the server stops short of it. */
const DISK_SHARE = 0.9;

export function serverUrl(scope: Construct, name: string): string {
  return `${serviceUrl(scope, `${name}-nats`, namespaceOf(scope)).replace('http', 'nats')}:${Port.client}`;
}

/** Creates the NATS servers, and gives their StatefulSet. */
export function createServer(scope: Construct, settings: ServerSettings): ApiObject {
  const { replicas, diskBytes, storageClass } = settings;
  const check = new Checker(scope);
  if (storageClass !== undefined) checkObjectName(check, 'storageClass', storageClass);
  const image = checkImage(check, 'image', settings.image ?? IMAGE);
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
  createObject(workload, Kind.SERVICE, { spec: { selector: labels, ports: [port('client')] } });
  // The servers must find each other to become ready.
  createObject(peers, Kind.SERVICE, {
    spec: { selector: labels, ports: [port('cluster')], clusterIP: 'None', publishNotReadyAddresses: true },
  });
  createNetworkPolicy(workload, settings);
  createDisruptionBudget(workload);

  // A server that joins a cluster deletes the streams that it had alone. With claims of their own, a change of
  // `replicas` is refused as immutable, and a forced one leaves the old data where it is.
  const claim = replicas === 1 ? 'data' : 'replica';
  const render = (): object =>
    libraryPodTemplate(scope, {
      labels,
      container: containerOf(image, claim, settings),
      spec: {
        affinity: replicas > 1 ? antiAffinityOf(workload) : undefined,
        securityContext: { fsGroup: userOf(scope), fsGroupChangePolicy: 'OnRootMismatch' },
        terminationGracePeriodSeconds: 60,
        volumes: [
          { name: 'config', configMap: { name: config.name } },
          { name: 'run', emptyDir: {} },
        ],
      },
    });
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

function configOf(
  { replicas, diskBytes, syncWrites = true, secretName }: ServerSettings,
  name: string,
  peers: string,
): string {
  const routes = Array.from({ length: replicas }, (_, index) => `"nats://${name}-${index}.${peers}:${Port.cluster}"`);
  return [
    'server_name: $POD_NAME',
    `port: ${Port.client}`,
    `http_port: ${Port.monitor}`,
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
    ...(secretName ? [`authorization { user: "${NATS_USER}", password: $QUOTED_PASSWORD }`] : []),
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

function containerOf(image: string, claim: string, { secretName }: ServerSettings): object {
  const probe = (query: string, settings: object): object => ({
    httpGet: { path: `/healthz${query}`, port: Port.monitor },
    timeoutSeconds: 5,
    ...settings,
  });
  const password: EnvVar[] = [
    { name: 'PASSWORD', valueFrom: { secretKeyRef: { name: secretName, key: 'password' } } },
    // The server parses a variable as it does its file, so that `1k` would be a number, and `a,b` two values.
    { name: 'QUOTED_PASSWORD', value: "'$(PASSWORD)'" },
  ];
  return {
    name: 'nats',
    image,
    command: ['nats-server', '--config', `${CONFIG_DIR}/nats.conf`],
    env: [
      { name: 'POD_NAME', valueFrom: { fieldRef: { apiVersion: 'v1', fieldPath: 'metadata.name' } } },
      { name: 'GOMEMLIMIT', value: '800MiB' },
      ...(secretName ? password : []),
    ],
    ports: Object.entries(Port).map(([name, containerPort]) => ({ name, containerPort, protocol: 'TCP' })),
    // Reading a large store back may take a quarter of an hour.
    startupProbe: probe('', { periodSeconds: 2, failureThreshold: 450 }),
    readinessProbe: probe('?js-server-only=true', { periodSeconds: 5 }),
    livenessProbe: probe('?js-enabled-only=true', { periodSeconds: 30 }),
    // In lame-duck mode a server hands over what it leads before it closes its connections.
    lifecycle: { preStop: { exec: { command: ['nats-server', `-sl=ldm=${PID_FILE}`] } } },
    resources: { requests: { cpu: '50m', memory: '128Mi' }, limits: { memory: '1Gi' } },
    volumeMounts: [
      { name: claim, mountPath: DATA_DIR },
      { name: 'config', mountPath: CONFIG_DIR, readOnly: true },
      { name: 'run', mountPath: '/var/run/nats' },
    ],
  };
}

/** Neither the monitoring port nor the one between servers asks for a password. */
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
