import type { IncomingMessage, Server, ServerResponse } from 'node:http';
import type { Directory } from './directory';
import { close, createLocalServer, listen, originAt } from './http/message';
import { type RuntimeConfig, RuntimeEnv } from '../contract/runtime-config';
import type { Endpoint } from '../contract/topology';
import { type FunctionNode, keyOf } from '../topology';

export type CallListener = (from: string, to: Endpoint, request: IncomingMessage, response: ServerResponse) => void;

/** What `Function.url` gives: the name alone, or with the namespace and the cluster's domain. */
const SERVICE_URL = /\bhttp:\/\/([a-z][a-z0-9-]*)(?:\.([a-z0-9-]+)\.svc(?:\.[a-z0-9-]+)*)?(?![\w.:-])/g;

/** Loopback ports in place of the addresses of Services. Each caller has its own, so a call shows who made it. */
export class Addresses {
  private readonly servers: Server[] = [];
  private readonly origins = new Map<string, Promise<string>>();

  constructor(private readonly onCall: CallListener) {}

  public async configOf(node: FunctionNode, directory: Directory): Promise<RuntimeConfig> {
    const { name, replyType, publishes, invokes, config = { name, entry: '', handler: '', replyType } } = node;
    const from = directory.nameOf(node.endpoint);
    const addressesOf = async (grants: FunctionNode['invokes']): Promise<Record<string, string>> =>
      Object.fromEntries(
        await Promise.all(grants.map(async ({ alias, to }) => [alias, await this.originOf(from, to)])),
      );
    return { ...config, publish: await addressesOf(publishes), invoke: await addressesOf(invokes) };
  }

  /** A function's variables, with the addresses in them leading to this machine. */
  public async localize(
    env: Readonly<Record<string, string>>,
    node: FunctionNode,
    directory: Directory,
  ): Promise<Record<string, string>> {
    const from = directory.nameOf(node.endpoint);
    const origins = new Map<string, string>();
    for (const [url, name, namespace = node.namespace] of Object.values(env).join('\n').matchAll(SERVICE_URL)) {
      const callee = directory.functionAt({ kind: 'Service', name, namespace });
      if (callee !== undefined) origins.set(url, await this.originOf(from, callee.endpoint));
    }
    const local = (value: string): string => value.replace(SERVICE_URL, (url) => origins.get(url) ?? url);
    return {
      ...Object.fromEntries(Object.entries(env).map(([variable, value]) => [variable, local(value)])),
      [RuntimeEnv.CONFIG]: JSON.stringify(await this.configOf(node, directory)),
    };
  }

  public async close(): Promise<void> {
    await Promise.all(this.servers.map(close));
  }

  private originOf(from: string, to: Endpoint): Promise<string> {
    const key = `${from} ${keyOf(to)}`;
    if (!this.origins.has(key)) {
      const server = createLocalServer((request, response) => this.onCall(from, to, request, response));
      this.servers.push(server);
      this.origins.set(
        key,
        listen(server).then((port) => originAt(port).origin),
      );
    }
    return this.origins.get(key)!;
  }
}
