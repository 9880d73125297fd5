import { NAMESPACE_PLACEHOLDER, RuntimeEnv } from '../../contract/runtime-config';

export function requiredEnv(name: string): string {
  const value = process.env[name];
  if (!value) {
    throw new Error(
      `The variable ${name} is not set. Start this program from the manifests that cdk8s-fn synthesizes.`,
    );
  }
  return value;
}

export function jsonEnv<T>(name: string): T {
  const text = requiredEnv(name);
  try {
    return JSON.parse(text) as T;
  } catch (cause) {
    throw new Error(`The variable ${name} is not JSON. Synthesize the manifests again rather than editing it.`, {
      cause,
    });
  }
}

export function integerEnv(name: string, fallback?: number): number {
  if (!process.env[name] && fallback !== undefined) return fallback;
  const text = requiredEnv(name);
  if (!/^\d+$/.test(text)) throw new Error(`The variable ${name} must be a whole number, not "${text}".`);
  return Number(text);
}

export function resolveAddress(address: string): URL {
  return new URL(address.replaceAll(NAMESPACE_PLACEHOLDER, () => requiredEnv(RuntimeEnv.NAMESPACE)));
}
