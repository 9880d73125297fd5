// A line of JSON, and then the bytes that it describes. The JSON format of CloudEvents would parse all data twice, and
// would not keep it byte for byte.

export interface Framed<Head> {
  readonly head: Head;
  /** Gives the next so many bytes, which share their memory with the message. */
  take(bytes: number): Buffer;
  rest(): Buffer;
}

export function frame(head: object, parts: readonly Buffer[]): Buffer {
  return Buffer.concat([Buffer.from(`${JSON.stringify(head)}\n`), ...parts]);
}

export function unframe<Head>(data: Uint8Array): Framed<Head> {
  const message = Buffer.from(data.buffer, data.byteOffset, data.length);
  let at = message.indexOf('\n') + 1;
  const take = (bytes: number): Buffer => {
    if (at + bytes > message.length) throw new Error('The message is not as long as its first line says.');
    return message.subarray(at, (at += bytes));
  };
  return { head: JSON.parse(message.toString('utf8', 0, at)), take, rest: () => take(message.length - at) };
}
