import { InputError } from '../../../core/checks/checker';

/** Only a cycle of conflicting versions nests deeper, and that would never end. */
const MAX_DEPTH = 30;

/**
 * Gives a package its path in a tree: at the top if no other version is in the way, and otherwise inside the package that needs it.
 * @param placed The tree so far, by path. The package is added to it.
 * @param dependent The path of the package that needs it, or '' for the function.
 */
export function placeIn<T>(placed: Map<string, T>, dependent: string, name: string, target: T): string {
  const owners = dependent.split(/(?=\/node_modules\/)/);
  const places = [...owners.map((_, index) => `${owners.slice(0, owners.length - index).join('')}/`), '']
    .filter((prefix) => prefix !== '/')
    .map((prefix) => `${prefix}node_modules/${name}`);
  const visible = places.find((path) => placed.has(path));
  if (visible !== undefined && placed.get(visible) === target) return visible;
  if (owners.length > MAX_DEPTH) {
    throw new InputError(`Versions of "${name}" depend on each other in a circle. Update it.`);
  }
  const place = visible === undefined ? places.at(-1)! : places[0];
  placed.set(place, target);
  return place;
}

/** A bundle is one file, so all that it imports by one name is one package. */
export function twoVersionsError(name: string, first: string | undefined, second: string | undefined): InputError {
  return new InputError(
    `The bundled code needs two versions of "${name}", ${first} and ${second}. ` +
      'Make them one, or list the package that needs the other in `install`.',
  );
}
