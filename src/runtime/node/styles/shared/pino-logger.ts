import { format } from 'node:util';
import type { Logger } from '../../../shared/handler';

/** Pino's levels, from the lowest, and ours for each. */
const LEVELS = { trace: 'debug', debug: 'debug', info: 'info', warn: 'warn', error: 'error', fatal: 'error' } as const;

/** Takes Pino's `([fields], message, ...values)`, and writes the runtime's lines. */
export function pinoLogger(log: Logger, level: string, bindings: object = {}): object {
  const lowest = level === 'silent' ? Infinity : Object.keys(LEVELS).indexOf(level);
  const methods = Object.entries(LEVELS).map(([name, ours], index) => [
    name,
    (...values: unknown[]): void => {
      if (index < lowest) return;
      const first = typeof values[0] === 'object' ? values.shift() : undefined;
      const [message = first instanceof Error ? first.message : '', ...rest] = values;
      // Like Pino, drops values that have no placeholder: func's template passes the whole request that way.
      const used = rest.slice(0, String(message).match(/%[sdifjoO]/g)?.length ?? 0);
      log[ours](format(message, ...used), {
        ...bindings,
        ...(first instanceof Error ? { error: first } : (first as object)),
      });
    },
  ]);
  return {
    ...Object.fromEntries(methods),
    level,
    child: (more: object) => pinoLogger(log, level, { ...bindings, ...more }),
  };
}
