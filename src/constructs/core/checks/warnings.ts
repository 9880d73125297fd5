import { IConstruct } from 'constructs';
import { Checker, show } from './checker';
import { Diagnostics } from './diagnostics';
import { WARNING_IDS } from './warning-id';

/**
 * Silences the warnings that synth prints to stderr.
 */
export class Warnings {
  /**
   * Returns the warnings of a construct and of everything below it.
   */
  public static of(scope: IConstruct): Warnings {
    return new Warnings(scope);
  }

  private constructor(private readonly scope: IConstruct) {}

  /**
   * Stops printing a warning for this scope, also for constructs that are added to it later.
   *
   * @param id The id that the warning ends with, such as `in-memory`.
   */
  public acknowledge(id: string): void {
    if (!WARNING_IDS.some((known) => known === id)) {
      new Checker(this.scope).fail(`No warning has the id ${show(id)}. The ids are: ${WARNING_IDS.join(', ')}.`);
    }
    Diagnostics.of(this.scope).acknowledge(this.scope, id);
  }
}
