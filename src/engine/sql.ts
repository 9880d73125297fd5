import { isLike, parseSql, type SqlExpression, SqlSyntaxError, type SqlValue } from '../contract/cesql';
import type { Attributes } from '../contract/topology';

/** A missing attribute, a failed cast and the like. The whole filter then fails, even under a NOT. */
class EvaluationError extends Error {}

const INT_LIMIT = 2 ** 31;

/** Operators and functions whose operands are all evaluated first. Each number is a 32-bit integer. */
const OPERATIONS: Readonly<Record<string, (...values: SqlValue[]) => SqlValue>> = {
  NOT: (a) => !toBoolean(a),
  XOR: (...all) => all.map(toBoolean).reduce((a, b) => a !== b),
  NEGATE: (a) => wrap(-toInteger(a)),
  '=': (a, b) => castLike(a, b) === b,
  '!=': (a, b) => castLike(a, b) !== b,
  '<': (a, b) => toInteger(a) < toInteger(b),
  '<=': (a, b) => toInteger(a) <= toInteger(b),
  '>': (a, b) => toInteger(a) > toInteger(b),
  '>=': (a, b) => toInteger(a) >= toInteger(b),
  '+': (a, b) => wrap(toInteger(a) + toInteger(b)),
  '-': (a, b) => wrap(toInteger(a) - toInteger(b)),
  '*': (a, b) => Math.imul(toInteger(a), toInteger(b)),
  '/': (a, b) => wrap(toInteger(a) / (toInteger(b) || fail())),
  '%': (a, b) => wrap(toInteger(a) % (toInteger(b) || fail())),
  ABS: (a) => (toInteger(a) === -INT_LIMIT ? fail() : Math.abs(toInteger(a))),
  BOOL: toBoolean,
  INT: toInteger,
  STRING: toText,
  IS_BOOL: (a) => succeeds(() => toBoolean(a)),
  IS_INT: (a) => succeeds(() => toInteger(a)),
  CONCAT: (...all) => all.join(''),
  CONCAT_WS: (separator, ...all) => all.join(toText(separator)),
  LENGTH: (a) => Buffer.byteLength(toText(a)),
  LOWER: (a) => toText(a).toLowerCase(),
  UPPER: (a) => toText(a).toUpperCase(),
  TRIM: (a) => toText(a).trim(),
  LEFT: (a, count) => slice(a, 0, toCount(count)),
  RIGHT: (a, count) => slice(a, Math.max(0, Buffer.byteLength(toText(a)) - toCount(count))),
  SUBSTRING: substring,
};

/** By text. They all come from manifests, so there are few. */
const parsed = new Map<string, SqlExpression>();

export function passesSql(text: string, attributes: Attributes): boolean {
  try {
    if (!parsed.has(text)) parsed.set(text, parseSql(text).expression);
    return evaluate(parsed.get(text)!, attributes) === true;
  } catch (error) {
    if (error instanceof EvaluationError || error instanceof SqlSyntaxError) return false;
    throw error;
  }
}

function evaluate(expression: SqlExpression, attributes: Attributes): SqlValue {
  const valueOf = (operand: SqlExpression): SqlValue => evaluate(operand, attributes);
  switch (expression.kind) {
    case 'literal':
      return expression.value;
    case 'attribute':
      return Object.hasOwn(attributes, expression.name) ? attributes[expression.name] : fail();
    case 'exists':
      return Object.hasOwn(attributes, expression.name);
    case 'like':
      return isLike(toText(valueOf(expression.subject)), expression.pattern);
  }
  const { name, operands } = expression;
  // These stop at the operand that decides, so a later one that would fail does no harm.
  if (name === 'AND') return operands.every((operand) => toBoolean(valueOf(operand)));
  if (name === 'OR') return operands.some((operand) => toBoolean(valueOf(operand)));
  if (name === 'IN') {
    const subject = valueOf(operands[0]);
    return operands.slice(1).some((member) => castLike(valueOf(member), subject) === subject);
  }
  return OPERATIONS[name](...operands.map(valueOf));
}

function castLike(value: SqlValue, model: SqlValue): SqlValue {
  return typeof model === 'string' ? toText(value) : typeof model === 'number' ? toInteger(value) : toBoolean(value);
}

function toText(value: SqlValue | undefined): string {
  return String(value ?? fail());
}

function toInteger(value: SqlValue | undefined): number {
  const number = typeof value !== 'string' || /^[-+]?\d+$/.test(value) ? Number(value) : NaN;
  return number >= -INT_LIMIT && number < INT_LIMIT ? number : fail();
}

function toBoolean(value: SqlValue | undefined): boolean {
  if (typeof value !== 'string') return Boolean(value ?? fail());
  return /^(true|false)$/i.test(value) ? value.toLowerCase() === 'true' : fail();
}

function toCount(value: SqlValue | undefined): number {
  return toInteger(value) < 0 ? fail() : toInteger(value);
}

function wrap(number: number): number {
  return Int32Array.of(number)[0];
}

/** Knative counts bytes, not characters. */
function slice(value: SqlValue, start: number, end?: number): string {
  return Buffer.from(toText(value)).subarray(start, end).toString();
}

function substring(value: SqlValue, position: SqlValue, count?: SqlValue): string {
  const [length, place] = [Buffer.byteLength(toText(value)), toInteger(position)];
  if (place === 0) return '';
  if (Math.abs(place) > length) fail();
  const start = place < 0 ? length + place : place - 1;
  return slice(value, start, count === undefined ? undefined : start + toCount(count));
}

function succeeds(cast: () => SqlValue): boolean {
  try {
    cast();
    return true;
  } catch {
    return false;
  }
}

function fail(): never {
  throw new EvaluationError();
}
