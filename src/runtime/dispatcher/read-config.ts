import { NAMESPACE_PLACEHOLDER, RuntimeEnv } from '../../contract/runtime-config';
import { requiredEnv } from '../shared/environment';

/** Parses what the constructs wrote, with the pod's namespace where a chart named none. */
export function readConfig<T>(json: string): T {
  return JSON.parse(json, (key, value: unknown) =>
    // A filter or a route may hold the same text, and mean it.
    typeof value === 'string' && /^(namespace|url|hub|\d+)$/.test(key) && value.includes(NAMESPACE_PLACEHOLDER)
      ? value.replaceAll(NAMESPACE_PLACEHOLDER, requiredEnv(RuntimeEnv.NAMESPACE))
      : value,
  );
}
