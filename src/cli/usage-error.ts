/** A mistake in how the command was called or the project is set up. Its message is all that the user needs. */
export class UsageError extends Error {
  public override readonly name: string = 'UsageError';
}
