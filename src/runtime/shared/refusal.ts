export type HeaderList = readonly (readonly [name: string, value: string])[];

/** A request that the runtime turns down. The message goes to the caller, so it names the cause and the fix. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    message: string,
    readonly headers: HeaderList = [],
  ) {
    super(message);
  }
}
