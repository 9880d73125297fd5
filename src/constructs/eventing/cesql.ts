import { allOf, anyOf, not, Verdict } from './verdict';
import { isLike, parseSql, SqlExpression, SqlSyntaxError, SqlValue } from '../../contract/cesql';
import { InputError } from '../core/checks/checker';

export interface SqlFilter {
  readonly passes: (type: string) => Verdict;
  readonly strings: readonly string[];
}

/** Checks an expression, and evaluates it only as far as an event's type decides. */
export function sqlFilter(text: string): SqlFilter {
  try {
    const { expression, strings } = parseSql(text);
    return { passes: (type) => toVerdict(valueFor(type, expression)), strings };
  } catch (error) {
    throw error instanceof SqlSyntaxError ? new InputError(error.message) : error;
  }
}

/** Undefined when the value depends on more than the type. */
function valueFor(type: string, expression: SqlExpression): SqlValue | undefined {
  switch (expression.kind) {
    case 'literal':
      return expression.value;
    case 'attribute':
      return expression.name === 'type' ? type : undefined;
    case 'exists':
      return expression.name === 'type' ? true : undefined;
    case 'like': {
      const subject = valueFor(type, expression.subject);
      return typeof subject === 'string' ? isLike(subject, expression.pattern) : undefined;
    }
    case 'operation':
      return apply(
        expression.name,
        expression.operands.map((operand) => valueFor(type, operand)),
      );
  }
}

function apply(name: string, values: ReadonlyArray<SqlValue | undefined>): Verdict {
  const [first, ...others] = values;
  const equalsAny = anyOf(
    others.map((other) => (first !== undefined && typeof first === typeof other ? first === other : undefined)),
  );
  const verdicts: Record<string, Verdict> = {
    AND: allOf(values.map(toVerdict)),
    OR: anyOf(values.map(toVerdict)),
    NOT: not(toVerdict(first)),
    IN: equalsAny,
    '=': equalsAny,
    '!=': not(equalsAny),
  };
  return verdicts[name];
}

function toVerdict(value: SqlValue | undefined): Verdict {
  return typeof value === 'boolean' ? value : undefined;
}
