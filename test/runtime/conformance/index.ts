import { batches } from './batches';
import { plainCalls } from './calls';
import { events } from './events';
import { forms } from './forms';
import { invoking } from './invoking';
import { jobEnds } from './job-ends';
import { jobs } from './jobs';
import { shutdown, startUp } from './lifecycle';
import { limits } from './limits';
import { behindLoadBalancer } from './load-balancer';
import { memoryBudget, unreadLog } from './memory';
import { mistakenResults } from './mistaken-results';
import { networkWait } from './network-wait';
import { logs, metrics } from './observability';
import { underWaker } from './on-demand';
import { publishing } from './publishing';
import { publishingMany } from './publishing-many';
import { recording } from './recording';
import { publicRoutes } from './routes';
import { underServing } from './serving';
import { shutdownWork } from './shutdown-work';
import { streams } from './streams';
import { wireProtocol } from './wire';
import { Pod, type Program, usePod } from '../support/pod';
import { useSink } from '../support/sink';

/** The behaviour that every runtime must have. `program` runs that language's probe handler. */
export function conformance(program: Program): void {
  // The wait takes ten seconds, so it runs beside the other tests.
  const sink = useSink();
  const slowAliases = ['silent', 'trickle'];
  const publisher = usePod(program, () => ({
    config: { publish: Object.fromEntries(slowAliases.map((alias) => [alias, sink.url(`/${alias}`)])) },
  }));
  let unanswered: Promise<string>[];
  beforeAll(() => {
    unanswered = slowAliases.map((alias) =>
      publisher()
        .internal.call({ action: 'publish', json: { alias, event: { type: 'a' } } })
        .then(({ text }) => text, String),
    );
  });

  const waitTests = networkWait(program);

  describe('events', () => events(program));
  describe('batches and attempts', () => batches(program));
  describe('publishing many', () => publishingMany(program));
  describe('public routes', () => publicRoutes(program));
  describe('under Knative Serving', () => underServing(program));
  describe('under a waker', () => underWaker(program));
  describe('behind a load balancer', () => behindLoadBalancer(program));
  describe('HTTP on the wire', () => wireProtocol(program));
  describe('the memory budget', () => memoryBudget(program));
  describe('metrics', () => metrics(program));
  describe('recording', () => recording(program));
  describe('start-up', () => startUp(program));
  describe('shutdown', () => shutdown(program));
  describe('work for shutdown', () => shutdownWork(program));
  describe('how a job ends', () => jobEnds(program));
  describe('results that were meant as responses', () => mistakenResults(program));
  describe('multipart forms', () => forms(program));
  describe('the wait for the network', waitTests);
  handlerConformance(program);

  test('publish gives up on a channel that does not answer, or never finishes', async () => {
    expect(await Promise.all(unanswered)).toEqual(
      slowAliases.map((alias) => `"${alias}" did not accept the a event: no answer came within 10000 ms`),
    );
  });
}

/** The part that depends on how a handler is run, for a runtime that has several ways. */
export function handlerConformance(program: Program): void {
  afterAll(Pod.stopAll);
  describe('plain calls', () => plainCalls(program));
  describe('streams', () => streams(program));
  describe('limits', () => limits(program));
  describe('publish', () => publishing(program));
  describe('invoke', () => invoking(program));
  describe('logs', () => logs(program));
  describe('a log that nobody reads', () => unreadLog(program));
  describe('jobs', () => jobs(program));
}
