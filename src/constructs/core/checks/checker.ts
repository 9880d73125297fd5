import { isDeepStrictEqual } from 'node:util';
import { Duration, Lazy, Size, SizeRoundingBehavior } from 'cdk8s';
import { IConstruct } from 'constructs';
import { Diagnostics } from './diagnostics';
import { isLazy, resolveNow } from './late-values';
import { WarningId } from './warning-id';
import { REDACTED } from '../../../contract/recording';
import { hideCredentials } from '../../../rules/credentials';

interface Range {
  readonly min?: number;
  readonly max?: number;
}

const INT32_MAX = 2 ** 31 - 1;

/** Thrown by work that cannot go on, and turned into a reported error by `Checker.attempt`. */
export class InputError extends Error {}

/** Shows a user's value in a message, quoted, on one line and with no credential. */
export function show(value: unknown): string {
  if (isLazy(value)) return 'a Lazy';
  return typeof value === 'string' || Array.isArray(value)
    ? hideCredentials(JSON.stringify(value), REDACTED)
    : String(value);
}

/**
 * Checks a construct's input. A bad value is reported and the work goes on, so that one synth shows every mistake.
 * The type checks are for apps in JavaScript, or run without a type checker.
 */
export class Checker {
  private readonly diagnostics: Diagnostics;

  constructor(private readonly scope: IConstruct) {
    this.diagnostics = Diagnostics.of(scope);
  }

  public fail(message: string): void {
    this.diagnostics.add({ scope: this.scope, message });
  }

  public warn(warningId: WarningId, message: string): void {
    this.diagnostics.add({ scope: this.scope, message, warningId });
  }

  public atSynth(check: () => void): void {
    this.diagnostics.atSynth(this.scope, check);
  }

  /**
   * For text that only goes into a manifest. If it is a late value, it is checked at synth and stays late.
   * @param render Turns the text into what the manifest holds.
   */
  public whenKnown(value: string, check: (known: string) => void, render = (known: string): string => known): string {
    const known = (): string => (resolveNow(this.scope, value) ?? value) as string;
    if (!isLazy(value) && resolveNow(this.scope, value) === value) {
      check(value);
      return typeof value === 'string' ? render(value) : value;
    }
    this.atSynth(() => check(known()));
    return Lazy.any({
      // Where nothing needs rendering, cdk8s resolves the value itself, and tells the resolver where it is.
      produce: () => {
        const text = known();
        return typeof text === 'string' && render(text) !== text ? render(text) : value;
      },
    });
  }

  /** For a value that decides what a construct makes. If it is a late value, it is resolved now, and must not change. */
  public knownNow<T>(prop: string, value: T): T {
    const known = resolveNow(this.scope, value);
    if (known === value || (known === undefined && !isLazy(value))) return value;
    this.atSynth(() => {
      if (known !== undefined && isDeepStrictEqual(resolveNow(this.scope, value), known)) return;
      this.fail(
        `\`${prop}\` is needed when the construct is created, and did not have its final value then. Create the construct once it has.`,
      );
    });
    return known as T;
  }

  /** Reports an `InputError` of the work, after `lead`, and then gives undefined. */
  public attempt<T>(work: () => T, lead: string = ''): T | undefined {
    try {
      return work();
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      this.fail(lead + error.message);
      return undefined;
    }
  }

  /** Whether `value` is an object with the given method. `expected` says how to get one. */
  public implements(prop: string, value: unknown, method: string, expected: string): boolean {
    const valid = typeof (value as Record<string, unknown> | undefined)?.[method] === 'function';
    if (!valid) {
      const actual = value === undefined ? 'missing' : typeof value === 'object' ? 'of another type' : show(value);
      this.fail(`\`${prop}\` is ${actual}, but must be ${expected}.`);
    }
    return valid;
  }

  public matches(prop: string, value: unknown, pattern: RegExp, expected: string): boolean {
    const valid = typeof value === 'string' && pattern.test(value);
    if (!valid) {
      this.fail(`\`${prop}\` is ${value === undefined ? 'missing' : show(value)}, but must be ${expected}.`);
    }
    return valid;
  }

  /** Gives the list back, or an empty one after reporting it. */
  public nonEmpty<T>(prop: string, values: readonly T[] | undefined, expected: string): readonly T[] {
    if (Array.isArray(values) && values.length > 0) return values;
    this.fail(
      `\`${prop}\` is ${values === undefined ? 'missing' : show(values)}, but must list at least one ${expected}.`,
    );
    return [];
  }

  public oneOf<T extends string>(
    prop: string,
    value: T | undefined,
    choices: Record<string, T>,
    enumName: string,
  ): T | undefined {
    if (value === undefined || Object.values(choices).includes(value)) return value;
    this.fail(
      `\`${prop}\` is ${show(value)}, but must be one of ${Object.keys(choices)
        .map((key) => `${enumName}.${key}`)
        .join(', ')}.`,
    );
    return undefined;
  }

  public integer<T extends number | undefined>(prop: string, value: T, { min = 0, max = INT32_MAX }: Range = {}): T {
    if (value !== undefined && !(Number.isInteger(value) && value >= min && value <= max)) {
      const range = max === INT32_MAX && !(value > max) ? `${min} or more` : `from ${min} to ${max}`;
      this.fail(`\`${prop}\` is ${show(value)}, but must be a whole number, ${range}.`);
    }
    return value;
  }

  /** A duration in milliseconds, which must be a multiple of `step`. */
  public millis(
    prop: string,
    value: Duration | undefined,
    { min = 0, max = INT32_MAX }: Range,
    step = 1,
  ): number | undefined {
    if (
      value === undefined ||
      !this.implements(prop, value, 'toMilliseconds', 'a Duration, such as Duration.seconds(30)')
    ) {
      return undefined;
    }
    // Rounding removes the binary error in a value such as 1.1 seconds.
    const millis = Math.round(value.toMilliseconds({ integral: false }) * 1000) / 1000;
    if (!(millis >= min && millis <= max)) {
      this.fail(`\`${prop}\` is ${showMillis(millis)}, but must be from ${showMillis(min)} to ${showMillis(max)}.`);
    } else if (millis % step !== 0) {
      this.fail(
        `\`${prop}\` is ${showMillis(millis)}, but must be a multiple of ${showMillis(step)}, as the cluster keeps nothing finer.`,
      );
    } else {
      return millis;
    }
    return undefined;
  }

  /** A duration in whole seconds. The range is in seconds too. */
  public seconds(
    prop: string,
    value: Duration | undefined,
    { min = 0, max = INT32_MAX }: Range = {},
  ): number | undefined {
    const millis = this.millis(prop, value, { min: min * 1000, max: max * 1000 }, 1000);
    return millis === undefined ? undefined : millis / 1000;
  }

  public bytes(prop: string, value: Size | undefined): number | undefined {
    if (value === undefined || !this.implements(prop, value, 'toKibibytes', 'a Size, such as Size.mebibytes(256)')) {
      return undefined;
    }
    const bytes = Math.ceil(value.toKibibytes({ rounding: SizeRoundingBehavior.NONE }) * 1024);
    if (bytes > 0 && Number.isSafeInteger(bytes)) return bytes;
    this.fail(`\`${prop}\` is ${bytes} bytes, but must be a size above zero.`);
    return undefined;
  }
}

export function showMillis(millis: number): string {
  const units: Array<[string, number]> = [
    ['days', 86_400_000],
    ['h', 3_600_000],
    ['min', 60_000],
  ];
  const [unit, size] = units.find(([, length]) => millis >= 2 * length) ?? (millis >= 1000 ? ['s', 1000] : ['ms', 1]);
  return `${Number((millis / size).toFixed(unit === 'days' ? 1 : 3))} ${unit}`;
}
