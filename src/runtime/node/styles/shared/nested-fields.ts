type Fields = { [name: string]: Value };
type Value = string | Fields | Value[];

const MAX_FIELDS = 1000;
const NESTED_NAME = /^([^[]+)((?:\[[^[\]]*\]){1,5})$/;

/** Parses a query or form as Express 4 does: `a[b]=1` is an object, and `a[]=1`, `a[0]=1` or a repeated name a list. */
export function parseNestedFields(text: string): Record<string, unknown> {
  const root: Fields = {};
  for (const [name, value] of [...new URLSearchParams(`&${text}`)].slice(0, MAX_FIELDS)) {
    const [, first = name, brackets] = NESTED_NAME.exec(name) ?? [];
    const path = [first, ...(brackets?.slice(1, -1).split('][') ?? [])];
    if (name !== '' && !path.includes('__proto__')) insert(root, path, value);
  }
  return withLists(root);
}

function insert(fields: Fields, [given, ...rest]: readonly string[], value: string): void {
  const key = given === '' ? String(Object.keys(fields).length) : given;
  const existing = Object.hasOwn(fields, key) ? fields[key] : undefined;
  if (rest.length === 0) {
    fields[key] = existing === undefined ? value : [existing, value].flat();
  } else {
    const inner: Fields = typeof existing === 'string' ? { 0: existing } : ({ ...existing } as Fields);
    insert((fields[key] = inner), rest, value);
  }
}

function withLists(fields: Fields): Fields {
  const convert = (value: Value): Value => {
    if (typeof value === 'string' || Array.isArray(value)) return value;
    const inner = withLists(value);
    return Object.keys(inner).every((key, index) => key === String(index)) ? Object.values(inner) : inner;
  };
  return Object.fromEntries(Object.entries(fields).map(([key, value]) => [key, convert(value)]));
}
