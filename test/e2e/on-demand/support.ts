import { Chart, Duration, Size } from 'cdk8s';
import { Cpu } from 'cdk8s-plus-27';
import {
  Channel,
  ChannelClass,
  Code,
  FunctionProps,
  HttpSourceOptions,
  JetStream,
  OnDemandOptions,
  Runtime,
  Scaling,
  Source,
  Trigger,
} from '../../../src';
import { fn } from '../../support/synth';
import { Answer, call, eventually, useNamespace } from '../cluster';

export const PATIENCE_SECONDS = 120;
export const LANGUAGES = ['node', 'python', 'image'] as const;

export const sleepy = (options: OnDemandOptions = {}) =>
  Scaling.onDemand({ idleTimeout: Duration.seconds(1), max: 1, ...options });

/** Code that answers with this text. The image closes its connections as soon as it is told to stop. */
export function answering(language: (typeof LANGUAGES)[number], text: string): Partial<FunctionProps> {
  const server = `require('http').createServer((req, res) => setTimeout(() => res.end('${text}'), req.headers.wait)).listen(3000);
    process.on('SIGTERM', () => process.exit());`;
  return {
    node: { code: Code.fromInline(`exports.handler = () => '${text}';`) },
    python: { runtime: Runtime.PYTHON_3_13, code: Code.fromInline(`def handler(event, context): return '${text}'`) },
    image: {
      runtime: undefined,
      code: Code.fromImage(Runtime.NODE_24.image, { command: ['node', '-e', server], port: 3000 }),
    },
  }[language];
}

export function durableChannel(chart: Chart): Channel {
  const events = new JetStream(chart, 'events', { size: Size.mebibytes(64), image: process.env.E2E_NATS_IMAGE });
  return new Channel(chart, 'orders', { channelClass: ChannelClass.jetStream(events) });
}

/** A namespace, and the ways to look at the functions in it. */
export function useApp(purpose: string) {
  const app = useNamespace(purpose);
  const host = (name: string) => `${name}.${app.namespace}.localhost`;
  const list = async (...args: string[]): Promise<any[]> =>
    JSON.parse(await app.kubectl('get', ...args, '-o', 'json')).items;
  const replicas = async (): Promise<Record<string, number>> =>
    Object.fromEntries((await list('deployments')).map(({ metadata, spec }) => [metadata.name, spec.replicas]));
  const wakers = () => list('pods', '-l', 'cdk8s-fn/waker');
  const until = <T>(check: () => Promise<T>) => eventually(check, PATIENCE_SECONDS);
  return {
    ...app,
    list,
    replicas,
    wakers,
    until,
    /** A function with a route. */
    add(chart: Chart, name: string, props: Partial<FunctionProps>, route: Partial<HttpSourceOptions> = {}) {
      const target = fn(chart, name, { resources: { cpu: { request: Cpu.millis(5) } }, scaling: sleepy(), ...props });
      new Trigger(chart, `${name}-route`, { source: Source.http({ host: host(name), ...route }), target });
      return target;
    },
    call: (name: string, path?: string, options?: Parameters<typeof call>[2]) => call(host(name), path, options),
    /** Waits until these have no pod, not even one that is stopping. */
    asleep: (...names: string[]) =>
      until(async () => {
        const pods = await list('pods', '-l', `cdk8s-fn/function in (${names.join()})`);
        expect(pods.map(({ metadata }) => metadata.name)).toEqual([]);
      }),
    /** What the wakers have done to a function's count, in order. */
    async scalings(name: string): Promise<{ message: string; to: number }[]> {
      const log = await app.kubectl('logs', '-l', 'cdk8s-fn/waker', '--tail=-1');
      const lines = log.split('\n').flatMap((line) => (line.startsWith('{') ? JSON.parse(line) : []));
      return lines.filter((line) => line.function === name && line.to !== undefined);
    },
  };
}

export const outcomeOf = (answer: Promise<Answer>): Promise<string> =>
  answer.then(({ status, body }) => `${status} ${body}`, String);

export function countOf(outcomes: readonly string[]): Record<string, number> {
  const counts: Record<string, number> = {};
  for (const outcome of outcomes) counts[outcome] = (counts[outcome] ?? 0) + 1;
  return counts;
}

/** Runs each worker over and over for as long as `work` takes. */
export async function during<T>(workers: (() => Promise<unknown>)[], work: () => Promise<T>): Promise<T> {
  let isOver = false;
  const running = workers.map(async (worker) => {
    while (!isOver) await worker();
  });
  try {
    return await work();
  } finally {
    isOver = true;
    await Promise.all(running);
  }
}
