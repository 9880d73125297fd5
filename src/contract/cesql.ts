// CloudEvents SQL 1.0, which has no JavaScript library. What Knative would refuse or misread is refused.

export type SqlValue = string | number | boolean;

export type SqlExpression =
  | { readonly kind: 'literal'; readonly value: SqlValue }
  | { readonly kind: 'attribute' | 'exists'; readonly name: string }
  | { readonly kind: 'like'; readonly subject: SqlExpression; readonly pattern: string }
  /** An operator or a function. A sign is `NEGATE`, and the first operand of `IN` is its subject. */
  | { readonly kind: 'operation'; readonly name: string; readonly operands: readonly SqlExpression[] };

export interface ParsedSql {
  readonly expression: SqlExpression;
  /** Every quoted string in it. */
  readonly strings: readonly string[];
}

/** Its message completes a sentence such as "The filter was given, but ". */
export class SqlSyntaxError extends Error {}

const TOKEN = /\s*("(?:\\.|""|[^"\\])*"|'(?:\\.|''|[^'\\])*'|\w+|<>|<=|>=|!=|[-+*/%=<>(),]|\S)/gsy;
const KEYWORDS = ['AND', 'OR', 'XOR', 'NOT', 'LIKE', 'EXISTS', 'IN', 'TRUE', 'FALSE'];
const LOGIC = ['AND', 'OR', 'XOR'];
const COMPARISONS = ['=', '!=', '<>', '<', '<=', '>', '>='];
/** From the loosest to the tightest. */
const BINARY_LEVELS = [COMPARISONS, ['+', '-'], ['*', '/', '%']];
const FUNCTIONS =
  'ABS BOOL CONCAT CONCAT_WS INT IS_BOOL IS_INT LEFT LENGTH LOWER RIGHT STRING SUBSTRING TRIM UPPER'.split(' ');
const MAX_DEPTH = 100;

export function parseSql(text: string): ParsedSql {
  const parser = new Parser([...text.matchAll(TOKEN)].map(([, token]) => token));
  return { expression: parser.whole(), strings: parser.strings };
}

export function isLike(text: string, pattern: string): boolean {
  const source = pattern.replace(/\\[%_]|./gs, (part) =>
    part === '%' ? '.*' : part === '_' ? '.' : part.slice(-1).replace(/[$()*+.?[\\\]^{|}]/, '\\$&'),
  );
  return new RegExp(`^${source}$`, 's').test(text);
}

function operation(name: string, ...operands: SqlExpression[]): SqlExpression {
  return { kind: 'operation', name, operands };
}

class Parser {
  public readonly strings: string[] = [];

  private position = 0;
  private depth = 0;

  constructor(private readonly tokens: readonly string[]) {}

  public whole(): SqlExpression {
    const expression = this.logic();
    if (this.position < this.tokens.length) this.unexpected('an operator or the end');
    return expression;
  }

  private logic(): SqlExpression {
    const operands = [this.binary(0)];
    const operator = this.peek();
    for (let next = this.take(...LOGIC); next; next = this.take(...LOGIC)) {
      if (next !== operator) {
        throw new SqlSyntaxError(
          'it mixes AND, OR and XOR, which Knative groups from the right and not as SQL does. Add brackets.',
        );
      }
      operands.push(this.binary(0));
    }
    return operands.length === 1 ? operands[0] : operation(operator, ...operands);
  }

  private binary(level: number): SqlExpression {
    if (level === BINARY_LEVELS.length) return this.membership();
    let result = this.binary(level + 1);
    for (let name = this.take(...BINARY_LEVELS[level]); name; name = this.take(...BINARY_LEVELS[level])) {
      result = operation(name === '<>' ? '!=' : name, result, this.binary(level + 1));
    }
    return result;
  }

  private membership(): SqlExpression {
    const negatesOperand = this.peek() === 'NOT';
    const subject = this.unary();
    if (negatesOperand && [...COMPARISONS, 'LIKE', 'IN', 'NOT'].includes(this.peek())) {
      throw new SqlSyntaxError('Knative applies NOT to the next word alone, not to the comparison. Write NOT (a = b).');
    }

    const negated = this.take('NOT') !== undefined;
    let test: SqlExpression;
    if (this.take('LIKE')) {
      test = { kind: 'like', subject, pattern: this.string() ?? this.unexpected('a quoted pattern') };
    } else if (this.take('IN')) {
      test = operation('IN', subject, ...this.list(false));
    } else {
      return negated ? this.unexpected('LIKE or IN') : subject;
    }
    return negated ? operation('NOT', test) : test;
  }

  private unary(): SqlExpression {
    if (++this.depth > MAX_DEPTH) throw new SqlSyntaxError(`it nests deeper than ${MAX_DEPTH}. Simplify it.`);
    const sign = this.take('NOT', '-', '+');
    const operand = sign ? this.unary() : this.atom();
    this.depth--;
    return sign === undefined || sign === '+' ? operand : operation(sign === '-' ? 'NEGATE' : sign, operand);
  }

  private atom(): SqlExpression {
    if (this.take('(')) {
      const inner = this.logic();
      return this.take(')') ? inner : this.unexpected('")"');
    }
    const constant = this.take('TRUE', 'FALSE');
    if (constant) return { kind: 'literal', value: constant === 'TRUE' };
    const text = this.string();
    if (text !== undefined) return { kind: 'literal', value: text };
    if (this.take('EXISTS')) return { kind: 'exists', name: this.word() };
    if (this.tokens[this.position + 1] === '(' && /^\w+$/.test(this.peek())) {
      const name = this.take(...FUNCTIONS) ?? this.unexpected(`one of the functions ${FUNCTIONS.join(', ')}`);
      return operation(name, ...this.list(true));
    }
    const word = this.word();
    return /^\d+$/.test(word) ? { kind: 'literal', value: Number(word) } : { kind: 'attribute', name: word };
  }

  private list(mayBeEmpty: boolean): SqlExpression[] {
    if (!this.take('(')) this.unexpected('"("');
    if (mayBeEmpty && this.take(')')) return [];
    const items = [this.logic()];
    while (this.take(',')) items.push(this.logic());
    return this.take(')') ? items : this.unexpected('"," or ")"');
  }

  /** An attribute's name, or a whole number. */
  private word(): string {
    if (!/^[A-Z0-9]+$/.test(this.peek()) || KEYWORDS.includes(this.peek())) {
      this.unexpected('an attribute of letters and digits, a whole number or a quoted string');
    }
    return this.tokens[this.position++].toLowerCase();
  }

  private string(): string | undefined {
    const token = this.tokens[this.position] ?? '';
    if (!/^["']./s.test(token)) return undefined;
    this.position++;
    const text = token.slice(1, -1).replaceAll(`\\${token[0]}`, token[0]);
    this.strings.push(text);
    return text;
  }

  private peek(): string {
    return this.tokens[this.position]?.toUpperCase() ?? '';
  }

  private take(...expected: string[]): string | undefined {
    return expected.includes(this.peek()) ? this.tokens[this.position++].toUpperCase() : undefined;
  }

  private unexpected(expected: string): never {
    const token = this.tokens[this.position];
    const found = token === undefined ? 'it ends' : `it has ${JSON.stringify(token.slice(0, 80))}`;
    throw new SqlSyntaxError(`${found} where CloudEvents SQL needs ${expected}.`);
  }
}
