import { SharedReading } from './shared-reading';
import type { FunctionTraffic, TrafficReading } from '../../runner';
import type { Ref, Traffic } from '../model';
import { TrafficWindow } from '../traffic-window';

const REST_MS = 4000;
/** A page that is opened after a pause must not show old calls as those of the last minute. */
const STALE_MS = 120_000;

/** Keeps the last minutes of each function's calls. It reads the pods only while a page asks. */
export class TrafficWatch {
  /** What keeps some calls from being counted. */
  public problems: readonly string[] = [];

  private readonly reading = new SharedReading(() => this.read(), REST_MS);
  private readings?: AsyncIterator<TrafficReading>;
  private functions = new Map<string, { readonly window: TrafficWindow; readonly last: FunctionTraffic }>();
  private readAt = 0;
  private takenAt = 0;

  constructor(private readonly open: () => AsyncIterable<TrafficReading>) {}

  /** It never rejects. */
  public refresh(): Promise<void> {
    return this.reading.get();
  }

  public of(ref: Ref): Traffic | undefined {
    const known = this.functions.get(keyOf(ref));
    if (performance.now() - this.takenAt > STALE_MS) return undefined;
    return known && { ...known.window.read(this.readAt), total: known.last.total };
  }

  private async read(): Promise<void> {
    try {
      const { value } = await (this.readings ??= this.open()[Symbol.asyncIterator]()).next();
      this.take(value);
    } catch (error) {
      this.readings = undefined;
      this.functions.clear();
      this.problems = [`There are no rates or errors to show. ${(error as Error).message}`];
    }
  }

  private take({ elapsedMs, functions }: TrafficReading): void {
    const from = elapsedMs === 0 ? Date.now() : this.readAt;
    this.readAt = from + elapsedMs;
    this.takenAt = performance.now();
    const entries = functions.map((last) => {
      const window = this.functions.get(keyOf(last))?.window ?? new TrafficWindow(from);
      window.add(last.recent, from, this.readAt);
      return [keyOf(last), { window, last }] as const;
    });
    this.functions = new Map(entries);
    const [first, ...others] = functions.flatMap(({ problem }) => problem ?? []);
    this.problems = first ? [first + (others.length > 0 ? ` So it is for ${others.length} more.` : '')] : [];
  }
}

function keyOf({ namespace, name }: Ref): string {
  return `${namespace}/${name}`;
}
