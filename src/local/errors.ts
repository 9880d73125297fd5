/** A mistake in how a local run was set up or called. Its message names the cause and the fix. */
export class LocalError extends Error {
  public override readonly name: string = 'LocalError';
}

/** Something cannot be called on this machine, so trying again would not help. */
export class Unavailable extends LocalError {}

/** Ends work that is no longer wanted. */
export class Halted extends Error {
  public override readonly message: string = 'the app has stopped';
}
