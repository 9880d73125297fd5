let turn: Promise<void> | undefined;

/**
 * Resolves when this turn of the event loop has read all its sockets. What is sent to NATS after that shares one
 * write, where the client would otherwise make one for each request that it was called from.
 */
export function endOfTurn(): Promise<void> {
  return (turn ??= new Promise((resolve) =>
    setImmediate(() => {
      turn = undefined;
      resolve();
    }),
  ));
}
