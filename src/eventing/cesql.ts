import { allOf, anyOf, not, Verdict } from './verdict';
import { InputError, show } from '../core/checker';

// CloudEvents SQL 1.0, which has no JavaScript library. It is parsed to refuse what Knative would refuse or misread,
// and evaluated only as far as an event's type decides.

/** An expression's value for an event of some type, or undefined when that depends on more. */
type Evaluate = (type: string) => string | boolean | undefined;

const TOKEN = /\s*("(?:\\.|""|[^"\\])*"|'(?:\\.|''|[^'\\])*'|\w+|<>|<=|>=|!=|[-+*/%=<>(),]|\S)/gsy;
const KEYWORDS = ['AND', 'OR', 'XOR', 'NOT', 'LIKE', 'EXISTS', 'IN', 'TRUE', 'FALSE'];
const LOGIC = ['AND', 'OR', 'XOR'];
const COMPARISONS = ['=', '!=', '<>', '<', '<=', '>', '>='];
const ARITHMETIC = ['+', '-', '*', '/', '%'];
const FUNCTIONS =
  'ABS BOOL CONCAT CONCAT_WS INT IS_BOOL IS_INT LEFT LENGTH LOWER RIGHT STRING SUBSTRING TRIM UPPER'.split(' ');
const MAX_DEPTH = 100;
const UNKNOWN: Evaluate = () => undefined;

export interface SqlFilter {
  readonly passes: (type: string) => Verdict;
  readonly strings: readonly string[];
}

export function parseSql(text: string): SqlFilter {
  const parser = new Parser([...text.matchAll(TOKEN)].map(([, token]) => token));
  const evaluate = parser.whole();
  return { passes: (type) => toVerdict(evaluate(type)), strings: parser.strings };
}

function toVerdict(value: ReturnType<Evaluate>): Verdict {
  return typeof value === 'boolean' ? value : undefined;
}

function equals(left: ReturnType<Evaluate>, right: ReturnType<Evaluate>): Verdict {
  return left !== undefined && typeof left === typeof right ? left === right : undefined;
}

class Parser {
  public readonly strings: string[] = [];

  private position = 0;
  private depth = 0;

  constructor(private readonly tokens: readonly string[]) {}

  public whole(): Evaluate {
    const expression = this.logic();
    if (this.position < this.tokens.length) this.unexpected('an operator or the end');
    return expression;
  }

  private logic(): Evaluate {
    const operands = [this.comparison()];
    const operator = this.peek();
    while (this.take(...LOGIC)) {
      if (this.tokens[this.position - 1].toUpperCase() !== operator) {
        throw new InputError(
          'it mixes AND, OR and XOR, which Knative groups from the right and not as SQL does. Add brackets.',
        );
      }
      operands.push(this.comparison());
    }
    if (operands.length === 1) return operands[0];
    const combine = operator === 'AND' ? allOf : anyOf;
    return operator === 'XOR' ? UNKNOWN : (type) => combine(operands.map((operand) => toVerdict(operand(type))));
  }

  private comparison(): Evaluate {
    let result = this.arithmetic();
    for (let operator = this.take(...COMPARISONS); operator; operator = this.take(...COMPARISONS)) {
      const [left, right] = [result, this.arithmetic()];
      const same = (type: string): Verdict => equals(left(type), right(type));
      result =
        operator === '=' ? same : operator === '!=' || operator === '<>' ? (type): Verdict => not(same(type)) : UNKNOWN;
    }
    return result;
  }

  private arithmetic(): Evaluate {
    let result = this.membership();
    while (this.take(...ARITHMETIC)) {
      this.membership();
      result = UNKNOWN;
    }
    return result;
  }

  private membership(): Evaluate {
    const negatesOperand = this.peek() === 'NOT';
    const subject = this.unary();
    if (negatesOperand && [...COMPARISONS, 'LIKE', 'IN', 'NOT'].includes(this.peek())) {
      throw new InputError('Knative applies NOT to the next word alone, not to the comparison. Write NOT (a = b).');
    }

    const negated = this.take('NOT') !== undefined;
    let test: (type: string) => Verdict;
    if (this.take('LIKE')) {
      const pattern = this.string() ?? this.unexpected('a quoted pattern');
      test = (type) => matchesPattern(subject(type), pattern);
    } else if (this.take('IN')) {
      const members = this.list(false);
      test = (type) => anyOf(members.map((member) => equals(subject(type), member(type))));
    } else {
      return negated ? this.unexpected('LIKE or IN') : subject;
    }
    return negated ? (type): Verdict => not(test(type)) : test;
  }

  private unary(): Evaluate {
    if (++this.depth > MAX_DEPTH) throw new InputError(`it nests deeper than ${MAX_DEPTH}. Simplify it.`);
    const sign = this.take('NOT', '-', '+');
    const operand = sign ? this.unary() : this.atom();
    this.depth--;
    return sign === 'NOT' ? (type): Verdict => not(toVerdict(operand(type))) : sign ? UNKNOWN : operand;
  }

  private atom(): Evaluate {
    if (this.take('(')) {
      const inner = this.logic();
      return this.take(')') ? inner : this.unexpected('")"');
    }
    const constant = this.take('TRUE', 'FALSE');
    if (constant) return () => constant === 'TRUE';
    const text = this.string();
    if (text !== undefined) return () => text;
    if (this.take('EXISTS')) {
      return this.word() === 'type' ? (): boolean => true : UNKNOWN;
    }
    if (this.tokens[this.position + 1] === '(' && /^\w+$/.test(this.peek())) {
      if (!this.take(...FUNCTIONS)) this.unexpected(`one of the functions ${FUNCTIONS.join(', ')}`);
      this.list(true);
      return UNKNOWN;
    }
    return this.word() === 'type' ? (type): string => type : UNKNOWN;
  }

  private list(mayBeEmpty: boolean): Evaluate[] {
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
    const found = this.position < this.tokens.length ? `it has ${show(this.tokens[this.position])}` : 'it ends';
    throw new InputError(`${found} where CloudEvents SQL needs ${expected}.`);
  }
}

function matchesPattern(value: ReturnType<Evaluate>, pattern: string): Verdict {
  if (typeof value !== 'string') return undefined;
  const source = pattern.replace(/\\[%_]|./gs, (part) =>
    part === '%' ? '.*' : part === '_' ? '.' : part.slice(-1).replace(/[$()*+.?[\\\]^{|}]/, '\\$&'),
  );
  return new RegExp(`^${source}$`, 's').test(value);
}
