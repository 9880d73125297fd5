import { INSPECT_ENV, planForDebugging } from './debug-pod';
import { InspectorPort } from './port';
import type { DebugCode } from '../../contract/source-records';
import { type FunctionNode, keyOf } from '../../topology';
import { type Directory, findNamed } from '../directory';
import { LocalError } from '../errors';
import { LANGUAGES } from '../pods/languages';
import type { DebuggedProcess, Pod } from '../pods/pod-process';
import type { Reporter } from '../reports';

export interface InspectorOptions {
  /** The function, as the user named it. */
  readonly name: string;
  readonly report: Reporter;
  /** Packages a function's code for a debugger, if it is an asset. */
  readonly codeOf: (node: FunctionNode) => DebugCode | undefined;
}

/** The app has no such function, or none that runs on Node. */
export class NotInspectable extends LocalError {}

/** How long a new version waits for the debugger of the last one to come back. */
const REATTACH_MS = 5000;

/** What Node's inspector writes to stderr (its src/inspector_socket_server.cc and inspector_agent.cc). */
const LISTENING = /^Debugger listening on (ws:\S+)$/;
const ENDING = 'Waiting for the debugger to disconnect...';
const NOISE = /^(Debugger attached\.|Debugger ending on ws:\S+|For help, see: https:\/\/nodejs\.org\/\S+)$/;

/** Lets a debugger attach to one function, on a port that outlives the function's processes. */
export class Inspector {
  private readonly port = new InspectorPort();
  /** The inspectors of its processes, oldest first. */
  private readonly open = new Set<URL>();
  private portNumber?: number;
  private key?: string;
  /** A debugger was cut off, and may come back. */
  private isExpected = false;

  constructor(private readonly options: InspectorOptions) {}

  public async listen(port: number): Promise<number> {
    return (this.portNumber = await this.port.listen(port));
  }

  public close(): void {
    this.port.close();
  }

  /** Finds the function in a new version of the app. Throws `NotInspectable`. */
  public choose({ topology }: Directory): void {
    let node: FunctionNode;
    try {
      node = findNamed('function', this.options.name, topology.functions);
    } catch (error) {
      throw new NotInspectable(`--inspect: ${(error as Error).message}`);
    }
    if (node.runtime !== 'node' || node.config === undefined || node.config.lambda) {
      const obstacle = node.config?.lambda
        ? 'runs in a pool of processes, and a debugger follows only one'
        : `is ${LANGUAGES[node.runtime].title}, and only Node functions can be inspected`;
      throw new NotInspectable(
        `--inspect: ${node.name} ${obstacle}. ` +
          `Run it under a debugger of its own, and lead its calls there with --forward ${node.name}=http://localhost:PORT.`,
      );
    }
    this.key = keyOf(node.endpoint);
  }

  /** Gives any other function's pod back as it is. */
  public prepare(pod: Pod): Pod {
    if (keyOf(pod.node.endpoint) !== this.key) return pod;
    return { ...pod, plan: planForDebugging(pod.plan, this.options.codeOf(pod.node)), debug: () => this.follow(pod) };
  }

  private follow({ name, node }: Pod): DebuggedProcess {
    const isJob = node.kind === 'job';
    // A job would be over before anyone could attach.
    const waits = isJob || this.isExpected || this.port.hasDebugger;
    let inspector: URL | undefined;
    let timer: NodeJS.Timeout | undefined;
    const lead = (): void => {
      // A job's runs take turns, but a function's new version takes over.
      const next = [...this.open].at(isJob ? 0 : -1);
      this.port.leadTo(next && Number(next.port));
    };
    const onEnd = (): void => {
      clearTimeout(timer);
      if (inspector === undefined || !this.open.delete(inspector)) return;
      this.isExpected ||= this.open.size === 0 && this.port.hasDebugger;
      lead();
    };
    const onListening = (url: URL): void => {
      this.open.add((inspector = url));
      this.isExpected = false;
      lead();
      const message = `${name} waits for a debugger on port ${this.portNumber}.`;
      if (isJob) this.options.report({ type: 'notice', level: 'info', message });
      else if (waits) timer = setTimeout(() => void stopWaiting(url), REATTACH_MS).unref();
    };
    return {
      env: { [INSPECT_ENV]: waits ? 'wait' : 'open' },
      takeLine: (text) => {
        const url = inspector === undefined ? LISTENING.exec(text)?.[1] : undefined;
        if (url !== undefined) onListening(new URL(url));
        if (text === ENDING) onEnd();
        return url !== undefined || text === ENDING || NOISE.test(text);
      },
      onEnd,
    };
  }
}

/** Tells a process to go on, as a debugger would. That does nothing if one has done so, even while it is paused. */
async function stopWaiting(inspector: URL): Promise<void> {
  const { WebSocket } = await import('ws');
  const socket = new WebSocket(inspector);
  socket.on('open', () => socket.send(JSON.stringify({ id: 1, method: 'Runtime.runIfWaitingForDebugger' })));
  socket.on('message', () => socket.close());
  // The process has ended.
  socket.on('error', () => undefined);
}
