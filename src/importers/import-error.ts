/** Input that cannot be imported at all. Its message is all that the user needs. */
export class ImportError extends Error {
  public override readonly name: string = 'ImportError';
}
