import { Checker } from './checker';
import { StructName, STRUCTS } from './structs.generated';
import { nearestOf } from '../../../rules/suggestions';

const SOURCE_OPTIONS = (Object.keys(STRUCTS) as StructName[]).filter(
  (name) => /(Source|Schedule|Timer)Options$/.test(name) && name !== 'EnvSourceOptions',
);

/**
 * Reports a key that a struct does not have. A construct that wraps one of ours often passes its own props along, so
 * among props a key is only a warning, unless it was probably meant for us.
 */
export function reportUnknownOption(check: Checker, struct: StructName, key: string): void {
  const known = Object.keys(STRUCTS[struct]);
  const hint = hintFor(key, known, placesOf(struct));
  const message = `${struct} has no \`${key}\`. ${hint ?? `It has ${known.sort().join(', ')}.`}`;
  if (!struct.endsWith('Props')) check.fail(message);
  else if (hint === undefined) check.warn('unknown-prop', message);
  else check.fail(`${message} If it is a prop of your own construct, do not pass it on.`);
}

function hintFor(key: string, known: readonly string[], places: ReadonlyMap<string, string>): string | undefined {
  const meant = places.has(key) ? key : (nearestOf(key, known) ?? nearestOf(key, [...places.keys()]));
  if (meant === undefined) return undefined;
  if (known.includes(meant)) return `Did you mean \`${meant}\`?`;
  return `${meant === key ? 'It' : `\`${meant}\``} belongs in ${places.get(meant)}.`;
}

/** The options that are easily put into this struct by mistake, and where each belongs. */
function placesOf(struct: StructName): Map<string, string> {
  const keysIn = (name: string, place: string): Array<[string, string]> =>
    Object.keys(STRUCTS[name as StructName]).map((key) => [key, place]);
  return new Map([
    ...(struct === 'TriggerProps' ? SOURCE_OPTIONS.flatMap((name) => keysIn(name, 'the options of its `source`')) : []),
    ...Object.entries(STRUCTS[struct]).flatMap(([prop, { shape }]) =>
      typeof shape === 'object' && 'struct' in shape ? keysIn(shape.struct, `\`${prop}\``) : [],
    ),
    ...(struct.endsWith('Props') ? [['auth', 'the options of Source.http()'] as const] : []),
  ]);
}
