import { Agent, request } from 'node:http';
import { median } from '../median';

/** Runs a workflow of trivial steps, each of which gives 1. */
export interface Contender {
  readonly name: string;
  /** Starts a run, waits for its end, and gives the sum of its steps. */
  run(id: string, steps: number): Promise<unknown>;
  stop(): Promise<unknown>;
}

const agent = new Agent({ keepAlive: true });
let lastId = 0;

/** Rejects unless the answer is a success. */
export function postJson<Answer>(port: number, path: string, body: unknown): Promise<Answer> {
  const options = {
    host: '127.0.0.1',
    port,
    path,
    method: 'POST',
    agent,
    headers: { 'content-type': 'application/json' },
  };
  return new Promise((resolve, reject) => {
    const outgoing = request(options, (response) => {
      let text = '';
      response.setEncoding('utf8').on('data', (piece) => (text += piece));
      response.on('end', () => (response.statusCode! < 300 ? resolve(JSON.parse(text)) : reject(new Error(text))));
    });
    outgoing.on('error', reject).end(JSON.stringify(body));
  });
}

/** How long one run takes, in milliseconds. Rejects if its result is wrong. */
export async function timeRun(contender: Contender, steps: number): Promise<number> {
  const startedAt = performance.now();
  const sum = await contender.run(`run-${++lastId}`, steps);
  if (sum !== steps) throw new Error(`${contender.name} counted ${JSON.stringify(sum)} of ${steps} steps.`);
  return performance.now() - startedAt;
}

/** Keeps so many runs under way for a while. */
export async function keepRunning(
  contender: Contender,
  { steps, atOnce, durationMs }: { steps: number; atOnce: number; durationMs: number },
): Promise<{ stepsPerSecond: number; runMs: number }> {
  const [startedAt, times] = [performance.now(), [] as number[]];
  const oneByOne = async (): Promise<void> => {
    while (performance.now() < startedAt + durationMs) times.push(await timeRun(contender, steps));
  };
  await Promise.all(Array.from({ length: atOnce }, oneByOne));
  return { stepsPerSecond: (1000 * steps * times.length) / (performance.now() - startedAt), runMs: median(times) };
}
