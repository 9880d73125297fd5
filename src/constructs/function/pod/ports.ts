import { PortName } from '../../../contract/pod-layout';

export interface ListeningPorts {
  /** For calls from inside the cluster. */
  readonly port: number;
  /** For HTTP triggers. It is `port` if the program has only one. */
  readonly publicPort: number;
  readonly metricsPort?: number;
}

export function containerPortsOf(ports: ListeningPorts): object[] {
  return byName(ports).map(([name, containerPort]) => ({ name, containerPort, protocol: 'TCP' }));
}

export function servicePortsOf(ports: ListeningPorts): object[] {
  return byName(ports).map(([name, port]) => ({
    name,
    port: name === PortName.INTERNAL ? 80 : port,
    targetPort: name,
    protocol: 'TCP',
  }));
}

function byName({ port, publicPort, metricsPort }: ListeningPorts): Array<[string, number]> {
  const named: Array<[string, number]> = [[PortName.INTERNAL, port]];
  if (publicPort !== port) named.push([PortName.PUBLIC, publicPort]);
  if (metricsPort !== undefined) named.push([PortName.METRICS, metricsPort]);
  return named;
}
