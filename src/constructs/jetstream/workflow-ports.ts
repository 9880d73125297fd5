import { hashOf } from '../core/objects/names';

/** Above the dispatcher's other ports, and below those that Linux gives to outgoing connections. */
const FIRST_PORT = 10_000;
const PORTS = 22_000;

/** The dispatcher's port for each workflow. It follows from the name, so it stays the same as others come and go. */
export class WorkflowPorts {
  private readonly taken = new Set<number>();

  public reserve(workflow: string): number {
    let offset = parseInt(hashOf(workflow, 8), 16);
    while (this.taken.has(offset % PORTS)) offset++;
    this.taken.add(offset % PORTS);
    return FIRST_PORT + (offset % PORTS);
  }
}

export function workflowPortName(port: number): string {
  return `runs-${port}`;
}
