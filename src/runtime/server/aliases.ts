import type { RuntimeConfig } from '../../contract/runtime-config';
import { resolveAddress } from '../shared/environment';

const ADVICE = {
  publish: ['publish to', 'grantPublish on a channel or broker'],
  invoke: ['invoke', 'grantInvoke on the function to call'],
  workflows: ['reach the workflow', 'grantInvoke on the workflow'],
} as const;

const resolved = new Map<string, URL>();

/** Throws for an alias that no grant has given. */
export function addressOf(config: RuntimeConfig, verb: keyof typeof ADVICE, alias: string): URL {
  const addresses = config[verb] ?? {};
  if (!Object.hasOwn(addresses, alias)) {
    const [action, grant] = ADVICE[verb];
    const known = Object.keys(addresses).join(', ') || 'none';
    throw new Error(`This function cannot ${action} "${alias}". Its aliases: ${known}. Add one with ${grant}.`);
  }
  const address = addresses[alias];
  if (!resolved.has(address)) resolved.set(address, resolveAddress(address));
  return resolved.get(address)!;
}
