import type { LambdaContext } from './context';

type Callback = (error?: unknown, result?: unknown) => void;
export type LambdaHandler = (event: unknown, context: LambdaContext, callback: Callback) => unknown;

let onEmptyLoop: (() => void) | undefined;
process.on('beforeExit', () => onEmptyLoop?.());

/** Resolves with the result, in whichever of Lambda's ways the handler gives it. The first way that it takes counts. */
export function callHandler(handler: LambdaHandler, event: unknown, context: LambdaContext): Promise<unknown> {
  return new Promise((resolve, reject) => {
    let isCalledBack = false;
    const done: Callback = (error, result) => (error == null ? resolve(result) : reject(error));
    const callback: Callback = (error, result) => {
      if (isCalledBack) return;
      isCalledBack = true;
      if (error == null && context.callbackWaitsForEmptyEventLoop) onEmptyLoop = () => resolve(result);
      else done(error, result);
    };
    const fail = (error: unknown): void => reject(error ?? new Error('The handler called context.fail().'));
    Object.assign(context, { succeed: resolve, fail, done });

    onEmptyLoop = () => resolve(undefined);
    const returned = handler(event, context, callback) as PromiseLike<unknown> | undefined;
    if (typeof returned?.then === 'function') {
      // Lambda would report a success here, which for a message means that it is gone.
      if (!isCalledBack) {
        onEmptyLoop = () => reject(new Error('The handler waits for a promise that nothing can settle.'));
      }
      returned.then((result) => (isCalledBack ? undefined : resolve(result)), reject);
    } else if (!isCalledBack && handler.length < 3 && isData(returned)) {
      resolve(returned);
    }
  });
}

/** A timer or a request that an arrow function happens to return is no result. */
function isData(value: unknown): boolean {
  if (typeof value !== 'object' || value === null) return value !== undefined;
  return Array.isArray(value) || value instanceof Error || value.constructor === Object;
}
