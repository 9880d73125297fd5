import {
  type Happening,
  hasEnded,
  type JournalEntry,
  type OperationKind,
  type RunError,
  type RunEvent,
  type RunHead,
  type StoredRun,
} from '../../contract/workflow';

export type EntryOf<Type extends JournalEntry['type']> = Extract<JournalEntry, { readonly type: Type }>;

/** A step, sleep, wait or call, as its entries have left it. */
export interface Operation {
  readonly name: string;
  readonly kind: OperationKind;
  /** Not set for a step or an undo. */
  asked?: EntryOf<'asked'>;
  last: Extract<JournalEntry, { readonly kind: OperationKind }>;
  /** The place of `last` in the journal. */
  index: number;
  attempt: number;
  /** The id of the child run of its last try. */
  child?: string;
}

/** The members of entries that may be long. */
interface Texts {
  readonly name?: string;
  readonly value?: string;
  readonly data?: string;
  readonly result?: string;
  readonly error?: RunError;
  readonly event?: RunEvent;
}

/** What keeping an entry costs, beside its text. */
const ENTRY_BYTES = 150;

/** One run in memory: its journal, and what follows from that. */
export class Run {
  public readonly head: { -readonly [Field in keyof RunHead]: RunHead[Field] };
  public readonly entries: JournalEntry[] = [];
  public readonly operations = new Map<string, Operation>();
  /** Those that the engine has in hand. A cancellation drops them all. */
  public readonly open = new Set<Operation>();
  /** The places of the signals that no wait has taken, oldest first. */
  public readonly untakenSignals = new Set<number>();
  public readonly signalKeys = new Set<string>();
  public cancelIndex?: number;
  /** The place of the last entry that lets the code go on. */
  public lastNewsIndex = 0;
  public bytes = 0;
  public undos = 0;
  /** How many entries the open turn had when it last found nothing to do. */
  public quietAt?: number;

  constructor({ head, entries }: StoredRun) {
    this.head = { ...head };
    for (const entry of entries) this.fold(entry);
  }

  public get start(): EntryOf<'start'> {
    return this.entries[0] as EntryOf<'start'>;
  }

  public get end(): EntryOf<'end'> | undefined {
    return this.hasEnded ? this.entries.findLast((entry) => entry.type === 'end') : undefined;
  }

  public get hasEnded(): boolean {
    return hasEnded(this.head.status);
  }

  /** Whether an event of the queue of turns stands for it until it has had its turn. */
  public get isQueued(): boolean {
    return this.head.status === 'running' && this.head.setbacks?.due === undefined;
  }

  /** When its next timer is due. */
  public get due(): number | undefined {
    if (this.hasEnded || this.head.status === 'paused') return undefined;
    let due = this.head.setbacks?.due ?? Infinity;
    for (const operation of this.open) due = Math.min(due, dueOf(operation) ?? Infinity);
    return due === Infinity ? undefined : due;
  }

  public add(happening: Happening, at: number): void {
    this.fold({ ...happening, at });
    this.head.updatedAt = at;
    if (this.head.status === 'waiting' && this.lastNewsIndex === this.entries.length - 1) this.head.status = 'running';
  }

  /** Its head as it is stored and listed. */
  public currentHead(): RunHead {
    const [first] = this.hasEnded ? [] : this.open;
    return { ...this.head, length: this.entries.length, due: this.due, waitsFor: first?.name };
  }

  private fold(entry: JournalEntry): void {
    const index = this.entries.push(entry) - 1;
    this.bytes += bytesOf(entry);
    if ('kind' in entry) return this.foldOperation(entry, index);
    if (entry.type === 'signal') {
      this.untakenSignals.add(index);
      this.signalKeys.add(entry.key);
    } else if (entry.type === 'cancel') {
      this.cancelIndex = this.lastNewsIndex = index;
      // Undos are spared.
      for (const operation of this.open) if (operation.kind !== 'undo') this.open.delete(operation);
    }
  }

  private foldOperation(entry: Operation['last'], index: number): void {
    const { name, kind } = entry;
    let operation = this.operations.get(name);
    if (operation === undefined) {
      this.operations.set(name, (operation = { name, kind, last: entry, index, attempt: 1 }));
      if (kind === 'undo') this.undos++;
    }
    operation.last = entry;
    operation.index = index;
    if (entry.type === 'asked') operation.asked = entry;
    if (entry.type === 'again') operation.attempt = entry.attempt;
    if (entry.type === 'asked' || entry.type === 'again') operation.child = entry.child;
    if (entry.type === 'done' && entry.signal !== undefined) this.untakenSignals.delete(entry.signal);

    const isSettled = entry.type === 'done' || entry.type === 'failed';
    if (isSettled) this.open.delete(operation);
    else this.open.add(operation);
    if (isSettled || (entry.type === 'again' && kind !== 'invoke')) this.lastNewsIndex = index;
  }
}

export function dueOf({ last }: Operation): number | undefined {
  return last.type === 'asked' || last.type === 'tried' ? last.due : undefined;
}

/** About what it takes as JSON. */
export function bytesOf(happening: Happening): number {
  const { name, value, data, result, error, event } = happening as Texts;
  const texts = [name, value, data, result, error?.message, error?.stack, event?.base64];
  return texts.reduce((sum, text) => sum + (text === undefined ? 0 : Buffer.byteLength(text)), ENTRY_BYTES);
}
