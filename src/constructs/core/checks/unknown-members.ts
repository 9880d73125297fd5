/**
 * With no type checker, `HandlerStyle.FECTH` or `Auth.JWT` is `undefined`, which a prop takes for its default.
 * This makes such a member its own name instead, which every prop then refuses.
 *
 * @param exported Enums and classes, by name.
 */
export function nameUnknownMembers(exported: Readonly<Record<string, object>>): void {
  for (const [name, value] of Object.entries(exported)) {
    const parent: object = Object.getPrototypeOf(value);
    // `super()` calls a class's prototype, so a construct keeps its own.
    if (parent !== Object.prototype && parent !== Function.prototype) continue;
    const members = Object.getOwnPropertyNames(value).filter((key) => /^[A-Z]/.test(key));
    const isMeantAsMember = (key: string): boolean => /^[A-Z]/.test(key) || members.includes(constantCase(key));
    const get = (target: object, key: string | symbol, receiver: unknown): unknown =>
      typeof key === 'string' && !(key in target) && isMeantAsMember(key)
        ? `${name}.${key}`
        : Reflect.get(target, key, receiver);
    Object.setPrototypeOf(value, new Proxy(Object.create(parent), { get }));
  }
}

function constantCase(key: string): string {
  return key
    .replace(/([a-z])([A-Z])/g, '$1_$2')
    .replaceAll('-', '_')
    .toUpperCase();
}
