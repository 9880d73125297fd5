import type { KubeObject, Manifest } from '../../../src/runner';

export function object(
  apiVersion: string,
  kind: string,
  name: string,
  fields: object = {},
  metadata: object = {},
): KubeObject {
  return { apiVersion, kind, metadata: { name, ...metadata }, ...fields };
}

export function withMetadata(base: KubeObject, metadata: object): KubeObject {
  return { ...base, metadata: { ...base.metadata, ...metadata } };
}

export function manifestsOf(objects: readonly KubeObject[], chart?: string): Manifest[] {
  return objects.map((item) => ({ object: item, chart }));
}

export const namespace = (name: string) => object('v1', 'Namespace', name);
export const configMap = (name: string, data: object = { key: 'value' }) => object('v1', 'ConfigMap', name, { data });
export const secret = (name: string, stringData: object) => object('v1', 'Secret', name, { stringData });
export const service = (name: string, spec: object = {}) =>
  object('v1', 'Service', name, { spec: { ports: [{ port: 80 }], ...spec } });

export function codeMap(hash: string, data: object, role = 'code'): KubeObject {
  return withMetadata(configMap(`code-${hash}`, data), {
    labels: { 'cdk8s-fn/content': 'code', 'cdk8s-fn/content-role': role },
  });
}

export function claim(name: string, spec: object = {}): KubeObject {
  const base = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Mi' } } };
  return object('v1', 'PersistentVolumeClaim', name, { spec: { ...base, ...spec } });
}

export interface PodOptions {
  readonly container?: object;
  readonly pod?: object;
  readonly spec?: object;
  readonly app?: string;
}

export function podTemplate(name: string, { container, pod, app = name }: PodOptions = {}) {
  return {
    metadata: { labels: { app } },
    spec: { containers: [{ name: 'main', image: 'app:1', ...container }], ...pod },
  };
}

export function deployment(name: string, options: PodOptions = {}): KubeObject {
  const selector = { matchLabels: { app: options.app ?? name } };
  return object('apps/v1', 'Deployment', name, {
    spec: { selector, template: podTemplate(name, options), ...options.spec },
  });
}

export function job(name: string, options: PodOptions = {}): KubeObject {
  const template = podTemplate(name, { ...options, pod: { restartPolicy: 'Never', ...options.pod } });
  return object('batch/v1', 'Job', name, { spec: { template, ...options.spec } });
}

export function cronJob(name: string, options: PodOptions = {}): KubeObject {
  return object('batch/v1', 'CronJob', name, {
    spec: { schedule: '0 0 1 1 *', jobTemplate: { spec: job(name, options).spec } },
  });
}

export function hpa(name: string, minReplicas = 1): KubeObject {
  const scaleTargetRef = { apiVersion: 'apps/v1', kind: 'Deployment', name };
  return object('autoscaling/v2', 'HorizontalPodAutoscaler', name, {
    spec: { scaleTargetRef, minReplicas, maxReplicas: 9 },
  });
}

export function scaledObject(name: string): KubeObject {
  const spec = { scaleTargetRef: { name }, triggers: [{ type: 'cpu', metadata: { value: '50' } }] };
  return object('keda.sh/v1alpha1', 'ScaledObject', name, { spec });
}

export function knativeService(name: string): KubeObject {
  return object('serving.knative.dev/v1', 'Service', name, {
    spec: { template: { spec: { containers: [{ image: 'app:1' }] } } },
  });
}

export function ingress(name: string, host: string, path: string, ingressClassName?: string): KubeObject {
  const paths = [{ path, pathType: 'Prefix', backend: { service: { name, port: { number: 80 } } } }];
  return object('networking.k8s.io/v1', 'Ingress', name, {
    spec: { ingressClassName, rules: [{ host, http: { paths } }] },
  });
}

export function httpRoute(name: string, host: string, match: object): KubeObject {
  const spec = {
    parentRefs: [{ name: 'gateway', namespace: 'default' }],
    hostnames: [host],
    rules: [{ matches: [match] }],
  };
  return object('gateway.networking.k8s.io/v1', 'HTTPRoute', name, { spec });
}

export function widgetCrd(group: string, properties: object = { size: { type: 'integer' } }): KubeObject {
  const schema = { openAPIV3Schema: { type: 'object', properties: { spec: { type: 'object', properties } } } };
  const versions = [{ name: 'v1', served: true, storage: true, schema }];
  const spec = { group, scope: 'Namespaced', names: { kind: 'Widget', plural: 'widgets' }, versions };
  return object('apiextensions.k8s.io/v1', 'CustomResourceDefinition', `widgets.${group}`, { spec });
}

export const widget = (group: string, spec: object) => object(`${group}/v1`, 'Widget', 'widget', { spec });

export const mounting = (name: string) => ({ volumes: [{ name: 'code', configMap: { name } }] });
