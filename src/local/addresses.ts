import type { IncomingMessage, RequestListener, Server, ServerResponse } from 'node:http';
import type { Directory } from './directory';
import { hasKeysInApp, isIssuer } from './http/issuers';
import type { JwtConfig } from '../contract/auth';
import { close, createLocalServer, listen, originAt } from './http/message';
import { type RouteConfig, type RuntimeConfig, RuntimeEnv } from '../contract/runtime-config';
import type { Endpoint } from '../contract/topology';
import { type FunctionNode, keyOf } from '../topology';

export type Listener<To> = (from: string, to: To, request: IncomingMessage, response: ServerResponse) => void;

/** What `Function.url` gives: the name alone, or with the namespace and the cluster's domain. */
const SERVICE_URL = /\bhttp:\/\/([a-z][a-z0-9-]*)(?:\.([a-z0-9-]+)\.svc(?:\.[a-z0-9-]+)*)?(?![\w.:-])/g;

/** Loopback ports in place of the addresses of Services. Each caller has its own, so a call shows who made it. */
export class Addresses {
  private readonly servers: Server[] = [];
  private readonly origins = new Map<string, Promise<string>>();

  /** @param onKeysCall Answers a guard that asks for the keys of an issuer in the app. */
  constructor(
    private readonly onCall: Listener<Endpoint>,
    private readonly onKeysCall: Listener<JwtConfig>,
  ) {}

  public async configOf(node: FunctionNode, directory: Directory): Promise<RuntimeConfig> {
    const { name, replyType, publishes, invokes, config = { name, entry: '', handler: '', replyType } } = node;
    const from = directory.nameOf(node.endpoint);
    const addressesOf = async (grants: FunctionNode['invokes']): Promise<Record<string, string>> =>
      Object.fromEntries(
        await Promise.all(grants.map(async ({ alias, to }) => [alias, await this.originOf(from, to)])),
      );
    const routes = config.routes && (await this.localizeRoutes(config.routes, from, directory));
    const runs = invokes.filter(({ to }) => 'kind' in to && to.kind === 'Workflow');
    const invoke = await addressesOf(invokes.filter((grant) => !runs.includes(grant)));
    return { ...config, routes, publish: await addressesOf(publishes), invoke, workflows: await addressesOf(runs) };
  }

  /** Has each route whose issuer is in the app get its keys from this machine. The `iss` that it asks for stays. */
  public localizeRoutes(routes: readonly RouteConfig[], from: string, directory: Directory): Promise<RouteConfig[]> {
    return Promise.all(
      routes.map(async (route) => {
        const { auth } = route;
        if (auth?.kind !== 'jwt' || !hasKeysInApp(auth, directory)) return route;
        const key = JSON.stringify([from, auth.issuer, auth.jwksUrl]);
        const origin = await this.open(key, (...call) => this.onKeysCall(from, auth, ...call));
        return { ...route, auth: { ...auth, jwksUrl: `${origin}/keys` } };
      }),
    );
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
      // An issuer writes its own address into its tokens, and guards ask for the cluster's.
      if (callee === node && isIssuer(url, directory)) continue;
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
    return this.open(`${from} ${keyOf(to)}`, (...call) => this.onCall(from, to, ...call));
  }

  private open(key: string, listener: RequestListener): Promise<string> {
    if (!this.origins.has(key)) {
      const server = createLocalServer(listener);
      this.servers.push(server);
      this.origins.set(
        key,
        listen(server).then((port) => originAt(port).origin),
      );
    }
    return this.origins.get(key)!;
  }
}
