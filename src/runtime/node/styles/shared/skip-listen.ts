import { Server } from 'node:http';
import { Server as TcpServer } from 'node:net';
import { INTERNAL_PORT, PUBLIC_PORT } from '../../../../contract/pod-layout';
import { RuntimeEnv } from '../../../../contract/runtime-config';

/** Those that the app believes to be listening. */
export const serversOnRuntimePorts = new Set<Server>();

/**
 * An app often keeps the `listen` with which it runs by itself. On one of the runtime's ports, that call only seems to
 * succeed. A server on any other port is the app's own business.
 */
export function skipListenOnRuntimePorts(): void {
  const ports = [INTERNAL_PORT, PUBLIC_PORT, Number(process.env[RuntimeEnv.PORT]) || INTERNAL_PORT];
  Server.prototype.listen = function (this: Server, ...args: unknown[]): Server {
    const [first] = args;
    const port = Number(typeof first === 'object' ? (first as { port?: unknown } | null)?.port : first);
    if (!ports.includes(port)) return Reflect.apply(TcpServer.prototype.listen, this, args);
    serversOnRuntimePorts.add(this);
    const callback = args.at(-1);
    if (typeof callback === 'function') this.once('listening', callback as () => void);
    this.address = () => ({ address: '0.0.0.0', family: 'IPv4', port });
    process.nextTick(() => this.emit('listening'));
    return this;
  };
}
