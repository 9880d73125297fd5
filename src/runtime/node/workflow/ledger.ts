import { cancellation, stepError } from './errors';
import type { Work } from './step';
import type { OperationKind } from '../../../contract/workflow';
import type { Notice, Operation } from '../../../contract/workflow-turn';
import type { StepOptions } from '../../shared/handler';

/** What the code asks for: work that this pod runs, or an operation for the engine. */
export type Request =
  | (StepOptions & { readonly kind: 'step' | 'undo'; readonly name: string; readonly work: Work })
  | Exclude<Operation, { kind: 'step' | 'undo' }>;

export type StepRequest = Extract<Request, { work: Work }>;

export interface Asked {
  readonly request: Request;
  /** How many notices the code had been given when it asked. */
  readonly after: number;
  attempt: number;
  resolve(value: unknown): void;
  reject(error: Error): void;
}

interface Known {
  readonly notice: Exclude<Notice, { type: 'cancel' }>;
  readonly index: number;
}

/** Matches what the code asks for with the engine's notices, by name, and settles it in the order of those. */
export class Ledger {
  /** What no notice has named yet, or is to be tried again. */
  public readonly unstarted = new Set<Asked>();
  public readonly awaited = new Set<Asked>();
  public cancelledBy?: Error;
  /** The name and the place of the notice that the code got last. */
  public last?: { readonly name?: string; readonly index: number };
  public given = 0;
  private readonly known = new Map<string, Known>();
  private readonly asked = new Map<string, Asked>();
  private readonly unclaimed = new Set<string>();
  /** In the order of their notices. */
  private readonly ready: (Known & { readonly asked: Asked })[] = [];
  private count = 0;
  private cancelIndex = Infinity;
  private isAbandoned = false;

  /** @param onDropped Hears of what was never started, and is no longer awaited. */
  constructor(private readonly onDropped: (asked: Asked) => void) {}

  /** The first operation that is stored, and that the code has not asked for. */
  public get stray(): string | undefined {
    return this.unclaimed.values().next().value;
  }

  public has(name: string): boolean {
    return this.asked.has(name);
  }

  public storedKind(name: string): OperationKind | undefined {
    return this.known.get(name)?.notice.kind;
  }

  public take(notices: readonly Notice[]): void {
    for (const notice of notices) {
      const index = this.count++;
      if (notice.type === 'cancel') {
        if (!this.isAbandoned) this.cancelIndex = index;
        continue;
      }
      this.known.set(notice.name, { notice, index });
      const asked = this.asked.get(notice.name);
      if (!asked) this.unclaimed.add(notice.name);
      else if (this.awaited.has(asked)) this.place(asked);
    }
  }

  public ask(request: Request): Promise<unknown> {
    const promise = new Promise((resolve, reject) => {
      const asked: Asked = {
        request,
        after: this.given,
        attempt: 1,
        resolve,
        reject(error) {
          // The code may await it later, or never, as with the loser of a race.
          promise.catch(() => {});
          reject(error);
        },
      };
      this.asked.set(request.name, asked);
      this.unclaimed.delete(request.name);
      this.awaited.add(asked);
      this.place(asked);
    });
    return promise;
  }

  /** Gives the code one notice, and returns whether there was one. */
  public settleNext(): boolean {
    if (this.awaited.size === 0) return false;
    if (this.cancelIndex < (this.ready[0]?.index ?? Infinity)) {
      this.last = { name: this.last?.name, index: this.cancelIndex };
      this.cancelIndex = Infinity;
      this.cancelledBy = cancellation();
      for (const asked of this.awaited) asked.reject(this.cancelledBy);
      this.dropAll();
    } else if (this.ready.length > 0) {
      const { asked, notice, index } = this.ready.shift()!;
      this.last = { name: notice.name, index };
      this.awaited.delete(asked);
      if (notice.type === 'failed') asked.reject(stepError(notice.name, notice.error));
      else asked.resolve(valueOf(notice));
    } else {
      return false;
    }
    this.given++;
    return true;
  }

  /** The handler has ended, so what it has left behind gets no more notices. */
  public abandon(): void {
    this.isAbandoned = true;
    this.cancelIndex = Infinity;
    this.dropAll();
  }

  /** The steps that are done and have an `undo`, the last one first. */
  public undoable(): { request: StepRequest; result: unknown }[] {
    const done: (Known & { request: StepRequest })[] = [];
    for (const [name, { request }] of this.asked) {
      const known = this.known.get(name);
      if (request.kind === 'step' && request.undo && known?.notice.type === 'done') done.push({ ...known, request });
    }
    return done.sort((a, b) => b.index - a.index).map(({ request, notice }) => ({ request, result: valueOf(notice) }));
  }

  private place(asked: Asked): void {
    const known = this.known.get(asked.request.name);
    const notice = known?.notice;
    if (notice?.type === 'again') asked.attempt = notice.attempt;
    if (!notice || (notice.type === 'again' && 'work' in asked.request)) this.unstarted.add(asked);
    else this.unstarted.delete(asked);
    if (known && (notice?.type === 'done' || notice?.type === 'failed')) {
      this.ready.splice(this.ready.findLastIndex(({ index }) => index < known.index) + 1, 0, { ...known, asked });
    }
  }

  private dropAll(): void {
    this.unstarted.forEach(this.onDropped);
    this.unstarted.clear();
    this.awaited.clear();
    this.ready.length = 0;
  }
}

function valueOf(notice: Notice): unknown {
  if (notice.type !== 'done' || notice.value === undefined) return undefined;
  const value: unknown = JSON.parse(notice.value);
  // A signal with no data must not pass for a timeout.
  return value === null && notice.kind === 'signal' ? true : value;
}
