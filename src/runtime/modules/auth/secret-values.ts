import { keyIn, MIN_KEY_LENGTH } from '../../../contract/auth';
import type { Logger } from '../../shared/handler';

const MAX_AGE_MS = 1000;
const TOO_SHORT = `has under ${MIN_KEY_LENGTH} characters, so it lets nobody in. Give it a longer value.`;

export interface SecretSource {
  readonly log: Logger;
  /** The keys and values that a Secret has now. None if it is missing. */
  readSecret(name: string): Iterable<[key: string, value: Buffer]>;
}

/** The values of a Secret. It follows the kubelet's updates, so that a rotation needs no restart. */
export class SecretValues<T> {
  private values: ReadonlyMap<string, T> = new Map();
  private readAt = -Infinity;
  private wasEmpty = false;
  private readonly reported = new Set<string>();

  /** `index` makes the entry for one value, which is its bytes as Latin-1. For a value of no use, it says what is wrong. */
  constructor(
    private readonly name: string,
    private readonly source: SecretSource,
    private readonly index: (key: string, value: string) => [string, T] | string,
  ) {
    this.current();
  }

  public current(): ReadonlyMap<string, T> {
    const now = performance.now();
    if (now - this.readAt < MAX_AGE_MS) return this.values;
    this.readAt = now;
    this.values = new Map(this.read());
    if (this.values.size === 0 && !this.wasEmpty) {
      this.source.log.error(
        `The Secret "${this.name}" is missing or has no usable value, so its routes answer 503. Give it a key.`,
      );
    }
    this.wasEmpty = this.values.size === 0;
    return this.values;
  }

  private *read(): Iterable<[string, T]> {
    for (const [key, bytes] of [...this.source.readSecret(this.name)].sort(([a], [b]) => (a < b ? -1 : 1))) {
      const value = keyIn(bytes);
      const entry = value.length < MIN_KEY_LENGTH ? TOO_SHORT : this.index(key, value);
      if (typeof entry === 'string') this.report(`The key "${key}" of the Secret "${this.name}" ${entry}`);
      else yield entry;
    }
  }

  private report(problem: string): void {
    if (!this.reported.has(problem)) this.source.log.warn(problem);
    this.reported.add(problem);
  }
}
