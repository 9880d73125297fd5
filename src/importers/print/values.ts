import { array, call, Expression, literal, Member } from './syntax';
import { Note } from '../input/field';
import { Bounds, StringMap } from '../model';

type Prop = Expression | string | number | boolean | readonly string[] | undefined;

/** An object of the props that are set, or nothing if none is. */
export function options(props: Readonly<Record<string, Prop>>): Expression | undefined {
  const members = membersOf(props).filter(({ value }) => value !== undefined);
  return members.length > 0 ? { kind: 'object', members } : undefined;
}

/** An object with a line for each prop, and each note above the prop that it concerns. */
export function annotated(props: Readonly<Record<string, Prop>>, notes: readonly Note[]): Expression {
  const members = membersOf(props)
    .map((member) => ({ ...member, comments: commentsOf(notes.filter(({ prop }) => prop === member.key)) }))
    .filter(({ value, comments }) => value !== undefined || comments.length > 0);
  return { kind: 'object', members, isExpanded: true };
}

export function commentsOf(notes: readonly Note[]): string[] {
  return [...new Set(notes.map(({ kind, file, line, message }) => `TODO(${kind}) ${file.name}:${line}: ${message}`))];
}

export function list(items: ReadonlyArray<Expression | undefined>): Expression | undefined {
  const present = items.filter((item) => item !== undefined);
  return present.length > 0 ? array(present) : undefined;
}

export function record<T>(map: ReadonlyMap<string, T>, print: (value: T) => Expression): Expression | undefined {
  return map.size > 0
    ? { kind: 'object', members: [...map].map(([key, value]) => ({ key, value: print(value) })) }
    : undefined;
}

export function strings(map: StringMap | undefined): Expression | undefined {
  return map && record(map, literal);
}

export function duration(seconds: number | undefined): Expression | undefined {
  if (seconds === undefined) return undefined;
  const units = [
    ['hours', 3600],
    ['minutes', 60],
  ] as const;
  const [unit, length] = units.find(([, amount]) => seconds > 0 && seconds % amount === 0) ?? ['seconds', 1];
  return call(`Duration.${unit}`, literal(seconds / length));
}

export function size(bytes: number | undefined): Expression | undefined {
  if (bytes === undefined) return undefined;
  const units = [
    ['gibibytes', 2 ** 30],
    ['mebibytes', 2 ** 20],
  ] as const;
  const [unit, length] = units.find(([, amount]) => bytes % amount === 0) ?? ['kibibytes', 2 ** 10];
  return call(`Size.${unit}`, literal(bytes / length));
}

export function cpu(millis: number | undefined): Expression | undefined {
  if (millis === undefined) return undefined;
  return millis % 1000 === 0 ? call('Cpu.units', literal(millis / 1000)) : call('Cpu.millis', literal(millis));
}

/** Kubernetes takes a limit with no request for the request too, where the constructs would ask for less. */
export function bounds({ limit, request = limit }: Bounds = {}, print: typeof size): Expression | undefined {
  return options({ request: print(request), limit: print(limit) });
}

function membersOf(props: Readonly<Record<string, Prop>>): Member[] {
  return Object.entries(props).map(([key, value]) => {
    if (Array.isArray(value)) return { key, value: list(value.map(literal)) };
    return {
      key,
      value: value === undefined || typeof value === 'object' ? (value as Expression | undefined) : literal(value),
    };
  });
}
