import { Checker, show } from './checker';
import { isLazy } from './late-values';
import { Shape } from './shape';
import { StructName, STRUCTS } from './structs.generated';
import { reportUnknownOption } from './unknown-options';

// Many apps run with no type checker, where a misspelt option would be dropped without a word.
// The shapes are generated from the interfaces, so they cannot drift from them.

/** Reports unknown keys and values of the wrong shape, at any depth, and gives the options back without the latter. */
export function checkOptions<T extends object>(check: Checker, struct: StructName, options: T | undefined): T {
  return (checkValue(check, struct, { struct }, options ?? {}) ?? {}) as T;
}

function checkValue(check: Checker, prop: string, shape: Shape, value: unknown): unknown {
  const wrong = (expected: string): undefined => {
    check.fail(
      `\`${prop}\` is ${typeof value === 'object' ? 'of another type' : show(value)}, but must be ${expected}.`,
    );
    return undefined;
  };
  if (shape === 'boolean') return typeof value === 'boolean' ? value : wrong('true or false');
  if (typeof shape === 'string') return value;
  if ('list' in shape) {
    if (!Array.isArray(value)) return wrong('a list, even of one item');
    const { list } = shape;
    const holdsStructs = typeof list === 'object' && 'struct' in list;
    return holdsStructs ? value.flatMap((item) => checkValue(check, prop, list, item) ?? []) : value;
  }

  const isObject = typeof value === 'object' && value !== null && !Array.isArray(value);
  if ('map' in shape) return isObject ? value : wrong('an object of names and values');
  const name = shape.struct as StructName;
  return isObject ? checkStruct(check, name, value) : wrong(`an object with ${Object.keys(STRUCTS[name]).join(', ')}`);
}

function checkStruct(check: Checker, name: StructName, given: object): object {
  const struct = STRUCTS[name];
  const checked: Record<string, unknown> = {};
  for (const [key, raw] of Object.entries(given)) {
    const property = Object.hasOwn(struct, key) ? struct[key] : undefined;
    const value = property === undefined ? raw : withLateValues(check, key, property.shape, raw);
    if (value === undefined) continue;
    if (property === undefined) {
      reportUnknownOption(check, name, key);
    } else {
      // What is required is checked where it is used, with a better hint.
      const { shape, isRequired } = property;
      const isList = typeof shape === 'object' && 'list' in shape && Array.isArray(value);
      checked[key] = isRequired && !isList ? value : checkValue(check, key, shape, value);
    }
  }
  return checked;
}

/** Resolves the late values of an option. Those in a map of text, such as labels, only go into manifests, and stay late. */
function withLateValues(check: Checker, prop: string, shape: Shape, value: unknown): unknown {
  if (isLazy(value) || (shape === 'string' && typeof value === 'string')) return check.knownNow(prop, value);
  const isTextList = typeof shape === 'object' && 'list' in shape && shape.list === 'string';
  return isTextList && Array.isArray(value) ? value.map((item) => check.knownNow(prop, item)) : value;
}
