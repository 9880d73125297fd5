import type { Service } from 'cdk8s-plus-27';
import { Construct } from 'constructs';
import { Kind } from '../../contract/kinds';
import { Endpoint } from '../../contract/topology';
import { DNS_LABEL } from '../../rules/names';
import { AddressHolders, servicesIn } from '../core/address-holders';
import { Checker } from '../core/checks/checker';
import { checkOptions } from '../core/checks/options';
import { checkUrl } from '../core/checks/url';
import { clusterOf, serviceUrl } from '../core/cluster';
import { bindTarget, endpointOf } from '../core/destination';
import { checkNamespace } from '../core/objects/names';
import { checkReachable, namespaceOf } from '../core/objects/references';
import { CallType, HttpBackend, ITarget, TargetConfig, TargetContext } from '../core/target';

/**
 * Options for `Target.fromService`.
 */
export interface ServiceTargetOptions {
  /**
   * The Service's namespace.
   *
   * @default - that of a Service construct, or else that of the trigger's chart
   */
  readonly namespace?: string;

  /**
   * The Service's port.
   *
   * @default - the only TCP port of a Service construct, or else 80
   */
  readonly port?: number;
}

/**
 * One part of a `Target.split`.
 */
export interface WeightedTarget {
  /**
   * The function or Service that gets this share.
   */
  readonly target: ITarget;

  /**
   * The target's share of the requests, relative to the sum of all weights. From 0, which gets none, to 1,000,000.
   */
  readonly weight: number;
}

const MAX_BACKENDS = 16;

/**
 * Makes a trigger's target from a Service, a URL, or a weighted split of other targets.
 *
 * @see /docs/triggers.md
 * @example
 * new Trigger(chart, 'cleanup', { source: Source.schedule('0 3 * * *'), target: Target.fromService('janitor') });
 */
export class Target {
  /**
   * Calls a Kubernetes Service.
   *
   * @param service A Service of cdk8s-plus, or the name of any other.
   * @param options Its namespace and port.
   */
  public static fromService(service: string | Service, options: ServiceTargetOptions = {}): ITarget {
    return new Address((scope) => {
      const checked = checkOptions(new Checker(scope), 'ServiceTargetOptions', options);
      return isService(service)
        ? bindService(scope, service.name, addressOf(scope, service, checked))
        : bindService(scope, service, checked);
    });
  }

  /**
   * Calls an absolute HTTP or HTTPS address. Only for events and schedules.
   */
  public static fromUrl(url: string): ITarget {
    return new Address((scope) => {
      const check = new Checker(scope);
      const known = check.knownNow('Target.fromUrl()', url);
      checkUrl(check, 'Target.fromUrl()', known);
      return { description: `address ${String(known).replace(/\/\/[^/]*@/, '//')}`, url: String(known) };
    });
  }

  /**
   * Shares an HTTP trigger's requests by weight, between up to 16 targets of one namespace. Needs a gateway.
   */
  public static split(targets: WeightedTarget[]): ITarget {
    return {
      bindTarget: (context) => ({
        description: 'split',
        backends: context.callType === CallType.HTTP ? bindSplit(context, targets) : undefined,
      }),
    };
  }

  private constructor() {}
}

/** A target that is known only by its address. */
class Address implements ITarget {
  constructor(private readonly configFor: (scope: Construct) => TargetConfig) {}

  public bindTarget({ scope, callType, sender }: TargetContext): TargetConfig {
    const config = this.configFor(scope);
    // The address may be that of a function of this app, whose NetworkPolicy must then admit the sender.
    if (callType !== CallType.HTTP && config.url !== undefined) {
      const pods = sender ?? { namespace: clusterOf(scope).eventingNamespace };
      AddressHolders.of(scope).add(servicesIn(config.url, pods.namespace), { scope, pods });
    }
    return config;
  }

  public _endpoint(scope: Construct): Endpoint {
    return endpointOf(this.configFor(scope));
  }
}

/** Not `instanceof`, as the app may have another copy or version of cdk8s-plus. */
function isService(service: string | Service): service is Service {
  return (service as Partial<Service> | undefined)?.resourceType === 'services';
}

function addressOf(scope: Construct, service: Service, options: ServiceTargetOptions): ServiceTargetOptions {
  const check = new Checker(scope);
  const description = `Service "${service.name}"`;
  const namespace = service.metadata.namespace ?? options.namespace;
  checkReachable(check, namespaceOf(scope), namespace, description);
  if (options.namespace !== undefined && options.namespace !== namespace) {
    check.fail(`\`namespace\` is "${options.namespace}", but the ${description} is in "${namespace}". Leave it out.`);
  }
  const tcpPorts = (): number[] =>
    service.ports.filter(({ protocol = 'TCP' }) => protocol === 'TCP').map(({ port }) => port);
  // A Service that stands for an outside name needs to list no ports.
  if (service.externalName !== undefined && service.ports.length === 0) return { namespace, port: options.port };

  const { port } = options;
  if (port !== undefined) {
    check.atSynth(() => {
      if (tcpPorts().includes(port)) return;
      check.fail(
        `\`port\` is ${port}, but the TCP ports of the ${description} are: ${tcpPorts().join(', ') || 'none'}.`,
      );
    });
    return { namespace, port };
  }
  const ports = tcpPorts();
  if (ports.length !== 1) {
    const has = ports.length === 0 ? 'no TCP port yet' : `the ports ${ports.join(', ')}`;
    check.fail(`The ${description} has ${has}. Choose one with Target.fromService(service, { port }).`);
  }
  return { namespace, port: ports[0] };
}

function bindService(
  scope: Construct,
  name: string,
  { namespace = namespaceOf(scope), port = 80 }: ServiceTargetOptions,
): TargetConfig {
  const check = new Checker(scope);
  check.matches(
    'Target.fromService()',
    name,
    DNS_LABEL,
    'given the name of a Service, with any namespace and port as options, or a Service of cdk8s-plus',
  );
  checkNamespace(check, 'namespace', namespace);
  check.integer('port', port, { min: 1, max: 65_535 });
  const service = { ...Kind.SERVICE, name, namespace };
  return {
    description: `Service "${name}"`,
    // Given a reference, Knative always dials port 80.
    ref: port === 80 ? service : undefined,
    url: serviceUrl(scope, name, namespace) + (port === 80 ? '' : `:${port}`),
    backends: [{ service, port }],
  };
}

function bindSplit(context: TargetContext, targets: WeightedTarget[]): HttpBackend[] {
  const check = new Checker(context.scope);
  const backends = check.nonEmpty('Target.split()', targets, '{ target, weight }').flatMap(({ target, weight }) => {
    check.integer('weight', weight ?? NaN, { max: 1_000_000 });
    const config = bindTarget('Target.split().target', target, context);
    const [backend] = config?.backends ?? [];
    if (config !== undefined && (backend?.service.apiVersion !== 'v1' || backend.weight !== undefined)) {
      check.fail(
        `Target.split() cannot send requests to the ${config.description}. It takes Services, and functions that are not under Scaling.knative().`,
      );
      return [];
    }
    if (backend === undefined) return [];
    return {
      ...backend,
      weight,
      get port(): number {
        return backend.port;
      },
    };
  });
  if (backends.length > 0 && backends.every(({ weight }) => weight === 0)) {
    check.fail('Every weight of Target.split() is 0, so every request would fail. Give one a weight above 0.');
  }
  if (backends.length > MAX_BACKENDS) {
    check.fail(`Target.split() has ${backends.length} targets, and an HTTPRoute takes ${MAX_BACKENDS}. Use fewer.`);
  }
  return backends;
}
