import { Message, isEvent, wireHeadersOf } from './message';
import { PARTIAL_STATUS } from '../../contract/batch';
import { percentEncode } from '../../contract/event-attributes';
import type { RouteConfig } from '../../contract/runtime-config';
import { RunnerError } from '../../kube/errors';
import { suggest } from '../../rules/suggestions';
import { call } from '../call';
import { NamespacesContext } from '../context';
import type { Target } from '../find';
import type { InvokeOptions } from '../options';
import { topologyOf } from '../query';
import type { CallResult } from '../types';

/** Calls a function, a channel, a broker or a sequence. */
export async function send(
  context: NamespacesContext,
  target: Target,
  message: Message,
  options: InvokeOptions,
): Promise<CallResult> {
  if (target.kind !== 'function' && !isEvent(message)) {
    throw new RunnerError('input', `The ${target.kind} "${target.name}" takes only events. Give a type with --type.`);
  }
  const route = routeOf(context, target, options);
  const host = route?.host?.replace('*', 'any');
  const isOk = (status: number): boolean =>
    isEvent(message) ? status < 300 && status !== PARTIAL_STATUS : status < 400;
  const { status, headers, body, pod } = await call(context.api, target, {
    method: methodOf(message, route, options),
    path: pathOf(route, options),
    headers: { ...(host && { host }), ...wireHeadersOf(message) },
    body: message.body,
    isPublic: route !== undefined,
    timeoutMs: context.timeoutMs,
    onHead: (head) => options.onHead?.({ ok: isOk(head.status), ...head }),
    onData: options.onData,
  });
  return { kind: 'call', ok: isOk(status), status, headers, body, pod, eventId: message.event?.id };
}

function routeOf(
  { report }: NamespacesContext,
  { name, object }: Target,
  { trigger, path }: InvokeOptions,
): RouteConfig | undefined {
  const routes = topologyOf([object]).functions[0]?.config?.routes ?? [];
  if (trigger === undefined) {
    const withParameters = path !== undefined && routes.find(hasParameters);
    if (withParameters) {
      const message = `This call takes no route, so it has no path parameters. For them, pass --trigger ${withParameters.trigger}.`;
      report({ type: 'info', message });
    }
    return undefined;
  }
  const route = routes.find((other) => other.trigger === trigger);
  if (route) return route;
  const names = routes.map((other) => other.trigger);
  const hint =
    suggest(trigger, names) ?? 'Only a Node or Python function with an HTTP trigger has routes. Leave out --trigger.';
  throw new RunnerError('input', `"${name}" has no route of a trigger "${trigger}". ${hint}`);
}

function methodOf(message: Message, route: RouteConfig | undefined, { method }: InvokeOptions): string {
  if (method === undefined) {
    const usual = message.body.length > 0 || isEvent(message) ? 'POST' : 'GET';
    return route?.methods && !route.methods.includes(usual) ? route.methods[0] : usual;
  }
  if (/^(?!connect$)[-a-z]+$/i.test(method)) return method.toUpperCase();
  throw new RunnerError('input', `"${method}" cannot be the method. Use one such as GET, POST or DELETE.`);
}

function pathOf(route: RouteConfig | undefined, { path }: InvokeOptions): string {
  if (path === undefined && route && hasParameters(route)) {
    throw new RunnerError(
      'input',
      `The path of "${route.trigger}" is ${route.path}. Fill it in, and give it with --path.`,
    );
  }
  const given = path ?? route?.path ?? '/';
  return percentEncode(given.startsWith('/') ? given : `/${given}`, /[^!-~]+/g);
}

function hasParameters({ path }: RouteConfig): boolean {
  return path.includes('{');
}
