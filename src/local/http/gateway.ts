import type { IncomingHttpHeaders } from 'node:http';
import { serveBucket } from './buckets';
import type { IncomingCall } from './calls';
import { serveAdmin, serveDeadLetters, serveHubRoute } from './durable';
import type { LocalGuards } from './guards';
import { isHandshake, type Message } from './message';
import { isLoopbackHost, type Routes } from './routes';
import { DEV_ADMIN_PATH } from '../../contract/dispatcher';
import type { Endpoint } from '../../contract/topology';
import { RUN_EVENT_TYPE } from '../../contract/workflow';
import { hostName } from '../../runtime/server/router';
import type { CloudEvent } from '../../runtime/shared/cloud-event';
import { Refusal } from '../../runtime/shared/refusal';
import {
  type FeedTrigger,
  type HubNode,
  isFeed,
  isTimer,
  queuesOf,
  type TimerTrigger,
  type WorkflowNode,
} from '../../topology';
import type { LocalBuckets } from '../buckets';
import { type Directory, findNamed } from '../directory';
import type { JetStreams } from '../jetstream/jetstreams';

/** The app behind the gateway. */
export interface Entrances {
  readonly directory: Directory;
  readonly routes: Routes;
  readonly jetStreams: JetStreams;
  readonly buckets: LocalBuckets;
  publish(from: string, to: Endpoint, event: CloudEvent, headers?: Message['headers']): Promise<void>;
  feed(trigger: FeedTrigger, event: CloudEvent): void;
  guardsOf(hub: HubNode | WorkflowNode): Promise<LocalGuards>;
  fire(trigger: TimerTrigger): void;
}

const DIRECT_PATH = /^\/(function|channel|broker|sequence|workflow|trigger)\/([^/?]+)(.*)$/s;
const BUCKET_PATH = /^\/bucket\/([^/?]+)\/?([^?]*)/;

/** Serves the one port: HTTP triggers at their own paths, and the parts of the app by name. */
export async function serveGateway(app: Entrances, call: IncomingCall): Promise<void> {
  const { url = '/', method = 'GET', headers } = call.request;
  const host = hostName(headers.host ?? 'localhost');
  const [, kind, name, rest] = (isLoopbackHost(host) && DIRECT_PATH.exec(url)) || [];
  if (kind !== undefined && !isClaimedByTrigger(app, kind, name)) {
    refuseOtherSites(headers);
    return serveDirectly(app, call, kind, name, rest);
  }
  const [, bucket, key] = (isLoopbackHost(host) && BUCKET_PATH.exec(url)) || [];
  if (bucket !== undefined && app.buckets.triggers.length > 0 && !isClaimedByTrigger(app, 'bucket', bucket)) {
    refuseOtherSites(headers);
    return serveBucket(call, app.buckets, bucket, key);
  }
  if (isLoopbackHost(host) && url.startsWith(`${DEV_ADMIN_PATH}/`)) {
    refuseOtherSites(headers);
    return serveAdmin(call, app.jetStreams, url.slice(DEV_ADMIN_PATH.length));
  }
  const hasQueues = (): boolean => queuesOf(app.directory.topology).length > 0;
  if (isLoopbackHost(host) && /^\/dead-letters([/?]|$)/.test(url) && hasQueues()) {
    refuseOtherSites(headers);
    return serveDeadLetters(call, app.jetStreams);
  }

  const route = app.routes.choose(host, url.split('?')[0], method);
  if (route === undefined) {
    throw new Refusal(
      404,
      'No HTTP trigger has this host and path. A function is also at /function/NAME on localhost.',
    );
  }
  const backend = app.routes.backendOf(route.trigger);
  const hub = app.directory.hubAt(backend);
  if (hub?.durable) {
    return serveHubRoute(call, await app.guardsOf(hub), route.host, (event, trigger) =>
      app.publish(trigger, backend, event),
    );
  }
  const workflow = app.directory.workflowAt(backend);
  if (workflow) {
    const start = async (event: CloudEvent): Promise<string> =>
      (await app.jetStreams.workflowsOf(workflow).start(workflow.storedAs, event)).id;
    return serveHubRoute(call, await app.guardsOf(workflow), route.host, start);
  }
  // This gateway has no TLS, so it names no scheme. A route with TLS would redirect "http".
  const forwarded = { 'x-forwarded-for': '127.0.0.1', 'x-forwarded-proto': undefined, 'x-forwarded-host': route.host };
  // A page of this gateway stands for one of the route's host, which may open a WebSocket there.
  const isOwnPage = isHandshake(call.request) && headers.origin === `http://${headers.host}`;
  const origin = isOwnPage ? `https://${route.host}` : headers.origin;
  return call.forward(backend, { side: 'public', headers: { ...forwarded, origin, host: route.host } });
}

async function serveDirectly(
  app: Entrances,
  call: IncomingCall,
  kind: string,
  name: string,
  rest: string,
): Promise<void> {
  const { functions, hubs, triggers } = app.directory.topology;
  const type = new URLSearchParams(rest.split('?')[1]).get('type');
  if (kind === 'trigger') {
    const trigger = findNamed('schedule, ping, rollout trigger or trigger with an outside source', name, [
      ...triggers.filter(isTimer),
      ...triggers.filter(isFeed),
    ]);
    if (isFeed(trigger)) {
      const { sample } = trigger;
      return call.takeEvent((event) => app.feed(trigger, event), {
        type: type ?? sample?.type,
        source: sample?.source,
        takesBatches: true,
      });
    }
    call.requirePost();
    app.fire(trigger);
    return call.answer(202);
  }
  if (kind === 'workflow') {
    const { endpoint } = findNamed(kind, name, app.directory.topology.workflows);
    const publish = (event: CloudEvent): Promise<void> => app.publish('localhost', endpoint, event);
    return call.takeEvent(publish, { type: type ?? RUN_EVENT_TYPE, takesBatches: false });
  }
  const node =
    kind === 'function'
      ? findNamed(kind, name, functions)
      : findNamed(
          kind,
          name,
          hubs.filter((hub) => hub.kind === kind),
        );
  if (node.kind === 'function') {
    return call.forward(node.endpoint, { target: rest.startsWith('/') ? rest : `/${rest}` });
  }
  const fallback = node.kind === 'job' ? 'cdk8s-fn.invoke' : undefined;
  return call.takeEvent((event, headers) => app.publish('localhost', node.endpoint, event, headers), {
    type: type ?? fallback,
    takesBatches: app.jetStreams.hasHub(node.endpoint),
  });
}

/** An app from OpenFaaS has routes such as /function/NAME, and they are what ships. */
function isClaimedByTrigger({ directory }: Entrances, kind: string, name: string): boolean {
  return directory.topology.triggers.some((trigger) => {
    const [, first, second = '{'] = trigger.kind === 'http' ? trigger.path.split('/') : [];
    return first === kind && (second === name || second.startsWith('{'));
  });
}

/** In a cluster, these are out of a browser's reach. So a page on the web must not reach them here. */
function refuseOtherSites({ origin, 'sec-fetch-site': site }: IncomingHttpHeaders): void {
  const isLocal =
    origin === undefined ? site !== 'cross-site' : isLoopbackHost(hostName(origin.replace(/^\w+:\/\//, '')));
  if (!isLocal) throw new Refusal(403, 'Pages of other sites may call HTTP triggers only. Add one, with `cors`.');
}
