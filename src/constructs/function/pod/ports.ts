import { PortName } from '../../../contract/pod-layout';

export interface ListeningPorts {
  /** For calls from inside the cluster. */
  readonly port: number;
  /** For HTTP triggers. It is `port` if the program has only one. */
  readonly publicPort: number;
  readonly metricsPort?: number;
  /** The container's names for the first two, if they are not those of the Service's ports. */
  readonly names?: { readonly internal: string; readonly public: string };
}

interface NamedPort {
  /** In the Service. */
  readonly name: string;
  /** In the container. */
  readonly targetName: string;
  readonly port: number;
}

export function containerPortsOf(ports: ListeningPorts): object[] {
  return byName(ports).map(({ targetName: name, port }) => ({ name, containerPort: port, protocol: 'TCP' }));
}

export function servicePortsOf(ports: ListeningPorts): object[] {
  return byName(ports).map(({ name, targetName, port }) => ({
    name,
    port: name === PortName.INTERNAL ? 80 : port,
    targetPort: targetName,
    protocol: 'TCP',
  }));
}

function byName({ port, publicPort, metricsPort, names }: ListeningPorts): NamedPort[] {
  const named = (name: string, number: number, targetName = name): NamedPort => ({ name, targetName, port: number });
  return [
    named(PortName.INTERNAL, port, names?.internal),
    ...(publicPort === port ? [] : [named(PortName.PUBLIC, publicPort, names?.public)]),
    ...(metricsPort === undefined ? [] : [named(PortName.METRICS, metricsPort)]),
  ];
}
