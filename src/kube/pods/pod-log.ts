import { containerStatusesOf, containerViewsOf, stagesOf } from './containers';
import type { Api } from '../client/api';
import { tolerate } from '../client/api-error';
import { Builtin, addressOf } from '../client/resources';
import { LiveObject } from '../objects/object';

export interface PodLine {
  /** In ISO 8601 with nine decimals, so that times sort as text. */
  readonly time: string;
  readonly pod: string;
  readonly text: string;
}

export interface LogQuery {
  readonly follow?: boolean;
  readonly previous?: boolean;
  readonly tail?: number;
}

export interface ContainerStatus {
  readonly name: string;
  readonly restartCount: number;
  readonly state?: { readonly running?: object; readonly terminated?: object };
  readonly lastState?: { readonly terminated?: object };
}

/** The node writes its own zone, and older ones drop the zeros at the end. */
const STAMPED = /^(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(?:\.(\d{1,9}))?(Z|[-+]\d\d:\d\d) (.*?)\r?$/s;

/** The state of a pod's main container, once that has run and so has a log. Of a pod with stages, the latest to have run. */
export function loggedStatusOf(pod: LiveObject): ContainerStatus | undefined {
  const statuses = containerStatusesOf<ContainerStatus>(pod);
  return stagesOf(pod)
    .map(({ name }) => statuses.find((status) => status.name === name))
    .filter((status) => status?.state?.running || status?.state?.terminated || status?.lastState?.terminated)
    .at(-1);
}

/** The restarts of a pod's main container, and then of its sidecar if it has one. */
export function restartCountsOf(pod: LiveObject): number[] {
  return containerViewsOf(pod).map((view) => loggedStatusOf(view)?.restartCount ?? 0);
}

/** The log of one pod. Each read goes on where the last one ended, whichever stage or run it is of. */
export class PodLog {
  /** The time of the newest line so far, and how many lines had that time. */
  private cursor = { time: '', lines: 0 };

  /** @param since Older lines are left out. */
  public constructor(
    private readonly pod: LiveObject,
    since?: Date,
  ) {
    if (since && since.getTime() > 0) this.cursor.time = since.toISOString().replace('Z', '000000Z');
  }

  /** The lines that there are now: all, or at least the last `tail`, of which none is cut. */
  public async backlog(api: Api, { previous, tail }: Omit<LogQuery, 'follow'>): Promise<PodLine[]> {
    const start = this.cursor;
    const readLast = async (count?: number): Promise<PodLine[]> => {
      this.cursor = { ...start };
      const lines: PodLine[] = [];
      for await (const line of this.read(api, { previous, tail: count })) lines.push(line);
      return lines;
    };
    if (tail === undefined) return readLast();
    // A node counts each 16 KiB of a long line as a line, so it may give too few, and of the first only its end.
    const lines = await readLast(tail + 1);
    return lines.length > tail ? lines.slice(1) : readLast();
  }

  /** It gives nothing if the pod or that run of its container is gone. */
  public async *read(api: Api, { follow, previous, tail }: LogQuery): AsyncGenerator<PodLine> {
    const { time: resumeAt, lines: repeats } = this.cursor;
    const query = {
      timestamps: 'true',
      follow: follow ? 'true' : undefined,
      previous: previous ? 'true' : undefined,
      tailLines: tail?.toString(),
      // The server takes whole seconds, so some lines come again.
      sinceTime: resumeAt ? resumeAt.replace(/\.\d+/, '') : undefined,
    };
    let toSkip = repeats;
    for await (const stamped of this.stampedLines(api, query)) {
      const line = parseLine(stamped, this.pod.metadata.name);
      if (!line || line.time < resumeAt || (line.time === resumeAt && toSkip-- > 0)) continue;
      if (line.time > this.cursor.time) this.cursor = { time: line.time, lines: 0 };
      if (line.time === this.cursor.time) this.cursor.lines++;
      yield line;
    }
  }

  private async *stampedLines(api: Api, query: Record<string, string | undefined>): AsyncGenerator<string> {
    const address = addressOf(Builtin.POD, this.pod);
    for (const { name: container } of stagesOf(this.pod)) {
      const response = await api.openLogs(address, { container, ...query }).catch(tolerate(400, 404));
      if (!response) return;
      yield* linesOf(response.setEncoding('utf8'));
    }
  }
}

/** What has no time is the node's own remark, such as that the container has been removed. */
function parseLine(stamped: string, pod: string): PodLine | undefined {
  const match = STAMPED.exec(stamped);
  if (!match) return undefined;
  const [, seconds, fraction = '', zone, text] = match;
  const utc = zone === 'Z' ? seconds : new Date(seconds + zone).toISOString().slice(0, seconds.length);
  return { time: `${utc}.${fraction.padEnd(9, '0')}Z`, pod, text };
}

async function* linesOf(chunks: AsyncIterable<string>): AsyncGenerator<string> {
  let partial = '';
  for await (const chunk of chunks) {
    const lines = chunk.split('\n');
    lines[0] = partial + lines[0];
    partial = lines.pop()!;
    yield* lines;
  }
  if (partial) yield partial;
}
