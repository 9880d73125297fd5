import { IConstruct } from 'constructs';

/** Gives each app its own instance of some state, made on first use. */
export function perApp<T>(create: (app: IConstruct) => T): (scope: IConstruct) => T {
  const instances = new WeakMap<IConstruct, T>();
  return (scope) => {
    const app = scope.node.root;
    if (!instances.has(app)) {
      instances.set(app, create(app));
    }
    return instances.get(app)!;
  };
}
