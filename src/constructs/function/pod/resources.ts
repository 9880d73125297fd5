import { ContainerResources, Cpu } from 'cdk8s-plus-27';
import { DEFAULT_MEMORY_LIMIT_BYTES } from '../../../contract/runtime-config';
import { Checker, show } from '../../core/checks/checker';

/**
 * The GPUs of each pod.
 */
export interface GpuOptions {
  /**
   * How many GPUs each pod gets. 1 or more.
   */
  readonly count: number;

  /**
   * The resource name that the cluster's device plugin gives the GPUs.
   *
   * @default "nvidia.com/gpu"
   */
  readonly resource?: string;
}

export interface Resources {
  /** The container's field. */
  readonly resources: Readonly<Record<'requests' | 'limits', { readonly cpu?: string; readonly memory?: string }>>;
  readonly memoryLimitBytes: number;
}

interface Bounds {
  readonly request?: number;
  readonly limit?: number;
}

const MI = 1024 * 1024;
const DEFAULT_CPU_MILLIS = 100;
const DEFAULT_MEMORY = 128 * MI;

export function toQuantity(bytes: number | undefined): string | undefined {
  if (bytes === undefined) return undefined;
  const power = [4, 3, 2, 1, 0].find((exponent) => bytes % 1024 ** exponent === 0)!;
  return `${bytes / 1024 ** power}${['', 'Ki', 'Mi', 'Gi', 'Ti'][power]}`;
}

/** There are always CPU and memory requests, as an HPA cannot work out a percentage without them. */
export function bindResources(check: Checker, resources: ContainerResources = {}, gpu?: GpuOptions): Resources {
  for (const key of Object.keys(resources).filter((name) => !['cpu', 'memory', 'ephemeralStorage'].includes(name))) {
    check.fail(
      `\`resources\` has ${show(key)}, but takes the shape of cdk8s-plus: { cpu: { request, limit }, memory: { request, limit } }.`,
    );
  }
  const read = <T>(
    name: string,
    given: { request?: T; limit?: T } = {},
    convert: (prop: string, value?: T) => number | undefined,
  ): Bounds => {
    if (typeof given !== 'object' || Object.keys(given).some((key) => key !== 'request' && key !== 'limit')) {
      check.fail(`\`resources.${name}\` must have the shape { request, limit }.`);
    }
    const request = convert(`resources.${name}.request`, given.request);
    const limit = convert(`resources.${name}.limit`, given.limit);
    if (request !== undefined && limit !== undefined && request > limit) {
      check.fail(`\`resources.${name}\` requests more than its limit. Raise the limit, or lower the request.`);
    }
    return { request, limit };
  };
  const cpu = read('cpu', resources.cpu, (prop, value) => toMillicores(check, prop, value));
  const memory = read('memory', resources.memory, (prop, value) => check.bytes(prop, value));
  const storage = read('ephemeralStorage', resources.ephemeralStorage, (prop, value) => check.bytes(prop, value));
  const memoryRequest = memory.request ?? Math.min(DEFAULT_MEMORY, memory.limit ?? Infinity);
  const memoryLimitBytes = memory.limit ?? Math.max(DEFAULT_MEMORY_LIMIT_BYTES, memoryRequest);

  const rendered = {
    requests: {
      cpu: `${cpu.request ?? Math.min(DEFAULT_CPU_MILLIS, cpu.limit ?? Infinity)}m`,
      memory: toQuantity(memoryRequest),
      'ephemeral-storage': toQuantity(storage.request),
    },
    limits: {
      cpu: cpu.limit === undefined ? undefined : `${cpu.limit}m`,
      memory: toQuantity(memoryLimitBytes),
      'ephemeral-storage': toQuantity(storage.limit),
      ...(gpu && renderGpu(check, gpu)),
    },
  };
  return { resources: rendered, memoryLimitBytes };
}

function toMillicores(check: Checker, prop: string, cpu: Cpu | undefined): number | undefined {
  if (cpu === undefined) return undefined;
  const [, amount, unit] = /^([\d.]+)(m?)$/.exec(String(cpu.amount)) ?? [];
  const millis = Math.round(Number(amount) * (unit ? 1 : 1000));
  if (millis >= 1) return millis;
  check.fail(
    `\`${prop}\` is ${show(cpu.amount ?? cpu)}, but must be a Cpu of at least 1 millicore, such as Cpu.millis(250).`,
  );
  return undefined;
}

function renderGpu(check: Checker, { count, resource = 'nvidia.com/gpu' }: GpuOptions): object {
  check.matches(
    'gpu.resource',
    resource,
    /^[a-z0-9][-a-z0-9.]*\/\w[-\w.]*$/,
    'a resource with a domain, such as "amd.com/gpu"',
  );
  return { [resource]: String(check.integer('gpu.count', count ?? NaN, { min: 1 })) };
}
