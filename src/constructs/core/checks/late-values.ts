import { ApiObject, Lazy, resolve } from 'cdk8s';
import { IConstruct } from 'constructs';

// A late value is one that cdk8s fills in at synth: a `Lazy`, or a string with a token that one of the app's resolvers knows.

/** No token looks like this. Such a string can be a name already, and resolving it early could rename an object. */
const PLAIN = /^[-a-z0-9.]*$/;

export function isLazy(value: unknown): boolean {
  return value instanceof Lazy || typeof (value as { resolve?: unknown } | undefined)?.resolve === 'function';
}

/** What a value would be if the app were synthesized now. Any other than a late value is given back as it is. */
export function resolveNow(scope: IConstruct, value: unknown): unknown {
  if (!isLazy(value) && (typeof value !== 'string' || PLAIN.test(value))) return value;
  // A resolver is told which object it works on. Ours may not exist yet, and cdk8s itself needs only the way to the app.
  const object = scope.node.children.find(ApiObject.isApiObject) ?? scope;
  try {
    return resolve([], value, object as ApiObject);
  } catch {
    // It may depend on a construct that is yet to come. At synth, cdk8s reports a resolver that still fails.
    return undefined;
  }
}
