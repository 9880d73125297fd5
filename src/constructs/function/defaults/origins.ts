import { IConstruct } from 'constructs';
import { Diagnostics } from '../../core/checks/diagnostics';

/** Where a function's prop was set. */
export interface Origin {
  readonly prop: string;
  /** For a prop that is merged key by key. */
  readonly key?: string;
  /** The scope with the `functionDefaults`, or else the function. */
  readonly scope: IConstruct;
}

/** The words by which a message speaks of a prop without naming it. */
const OTHER_WORDS: Readonly<Record<string, RegExp>> = {
  runtime: /runtime|workflow's code/i,
  scaling: /scal(e|ing)|`metrics`|(OnDemand|Keda|Backlog|Knative)Options|Knative Serving/i,
  tolerations: /toleration/,
  envFrom: /EnvSourceOptions/,
  mounts: /mount/i,
};

const inherited = new WeakMap<IConstruct, readonly Origin[]>();

/** Makes each error of the function that concerns a default say where that was set. */
export function recordOrigins(fn: IConstruct, origins: readonly Origin[]): void {
  const defaults = origins.filter(({ scope }) => scope !== fn);
  inherited.set(fn, defaults);
  Diagnostics.of(fn).explainWith(fn, (message) => {
    const byProp = origins.filter(({ prop }) => namesProp(message, prop));
    const byKey = byProp.filter(({ key }) => key !== undefined && namesKey(message, key));
    const concerned = byProp.filter(
      (origin) => byKey.includes(origin) || !byKey.some(({ prop }) => prop === origin.prop),
    );
    const notes = concerned
      .filter(({ scope }) => scope !== fn)
      .map(({ prop, scope }) => `\`${prop}\` is set in the \`functionDefaults\` of ${describe(scope)}.`);
    return [message, ...new Set(notes)].join(' ');
  });
}

export function isInherited(fn: IConstruct, prop: string): boolean {
  return inherited.get(fn)?.some((origin) => origin.prop === prop) ?? false;
}

function namesProp(message: string, prop: string): boolean {
  return new RegExp(`\`${prop}[\`.[]`).test(message) || (OTHER_WORDS[prop]?.test(message) ?? false);
}

/** As in `env.KEY`, `resources.KEY.limit` and "KEY". */
function namesKey(message: string, key: string): boolean {
  return [`.${key}\``, `.${key}.`, JSON.stringify(key)].some((form) => message.includes(form));
}

function describe({ node }: IConstruct): string {
  return node.scope === undefined ? 'the app' : `"${node.path}"`;
}
