import { IConstruct } from 'constructs';
import { FunctionDefaults } from './function-defaults';
import { Origin, recordOrigins } from './origins';
import { Checker } from '../../core/checks/checker';
import { checkOptions } from '../../core/checks/options';
import { StructName, STRUCTS } from '../../core/checks/structs.generated';
import { CommonFunctionProps } from '../common-props';

/** One scope's defaults, or a function's own props. */
interface Layer {
  readonly scope: IConstruct;
  readonly props: object;
}

/** A request and its limit stay together, as one from each layer could contradict the other. */
const MERGED_BY_KEY = ['resources', 'env', 'mounts', 'nodeSelector', 'labels', 'annotations', 'podAnnotations'];

const configured = new WeakMap<IConstruct, readonly FunctionDefaults[]>();
const hasFunctions = new WeakSet<IConstruct>();

export function addFunctionDefaults(scope: IConstruct, defaults: FunctionDefaults): void {
  if (hasFunctions.has(scope)) {
    new Checker(scope).fail(
      'Cluster.configure() was called after constructs were added to this scope. Call it before them.',
    );
  }
  configured.set(scope, [...(configured.get(scope) ?? []), defaults]);
}

/** Checks the shape of a function's props, and fills in the `functionDefaults` of its scopes. */
export function resolveProps<T extends CommonFunctionProps>(fn: IConstruct, struct: StructName, given: T): T {
  const own = checkOptions(new Checker(fn), struct, given);
  const { scopes } = fn.node;
  scopes.forEach((scope) => hasFunctions.add(scope));
  const layers = scopes.flatMap((scope) =>
    (configured.get(scope) ?? []).map((defaults) => ({ scope, props: applicable(defaults, struct, own) })),
  );
  if (layers.length === 0) return own;
  const { props, origins } = merge([...layers, { scope: fn, props: own }]);
  recordOrigins(fn, origins);
  return props as T;
}

function applicable(defaults: FunctionDefaults, struct: StructName, { code }: CommonFunctionProps): object {
  const ignored: { [prop in keyof FunctionDefaults]?: boolean } = {
    runtime: code?._isImage,
    // A job's timeout covers a whole run with its retries, and not a call.
    timeout: struct === 'JobFunctionProps',
    scaling: struct !== 'FunctionProps' && defaults.scaling?._front === 'serving',
  };
  return Object.fromEntries(
    Object.entries(defaults).filter(([prop]) => prop in STRUCTS[struct] && !ignored[prop as keyof FunctionDefaults]),
  );
}

/** Later layers win. */
function merge(layers: readonly Layer[]): { props: object; origins: Origin[] } {
  const merged: Record<string, unknown> = {};
  const origins = new Map<string, Origin[]>();
  for (const { scope, props } of layers) {
    for (const [prop, value] of Object.entries(props)) {
      const outer = merged[prop] ?? {};
      if (MERGED_BY_KEY.includes(prop) && isMap(value) && isMap(outer)) {
        const entries = Object.entries(value).filter(([key, item]) => item !== undefined || !(key in outer));
        const keys = new Set<string | undefined>(entries.map(([key]) => key));
        const kept = origins.get(prop)?.filter(({ key }) => !keys.has(key)) ?? [];
        merged[prop] = { ...outer, ...Object.fromEntries(entries) };
        origins.set(prop, [...kept, ...[...keys].map((key) => ({ prop, key, scope }))]);
      } else {
        merged[prop] = value;
        origins.set(prop, [{ prop, scope }]);
      }
    }
  }
  return { props: merged, origins: [...origins.values()].flat() };
}

function isMap(value: unknown): value is object {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}
