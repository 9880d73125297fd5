/** A string's text, or else a dotted name or one other character. */
export interface Token {
  readonly text: string;
  readonly isString?: boolean;
}

// The end of each is optional, so that text which lacks it is read once.
const COMMENT = String.raw`\/\/.*|\/\*[^]*?(?:\*\/|$)`;
const REGEXP = String.raw`(?<=[(,=:[] ?)\/[^/\\\n]*(?:\\.[^/\\\n]*)*\/?`;
const STRING = String.raw`"([^"\\\n]*(?:\\.[^"\\\n]*)*)"?|'([^'\\\n]*(?:\\.[^'\\\n]*)*)'?`;
const TOKEN = new RegExp(String.raw`${COMMENT}|${REGEXP}|${STRING}|([\w$.]+|\S)`, 'g');
/** A template's text, up to its end or its next expression. */
const TEMPLATE_TEXT = /([^`\\$]*(?:(?:\\[^]?|\$(?!\{))[^`\\$]*)*)(?:`|(\$\{))?/y;
const PLUS: Token = { text: '+' };

/** Splits JavaScript or TypeScript, well enough to find the paths in it. A template is given as a sum. */
export function tokensOf(source: string): Token[] {
  const tokens: Token[] = [];
  /** For each open brace, whether it is a template's. */
  const braces: boolean[] = [];
  const readTemplateText = (): void => {
    TEMPLATE_TEXT.lastIndex = TOKEN.lastIndex;
    const [, text, opensExpression] = TEMPLATE_TEXT.exec(source)!;
    TOKEN.lastIndex = TEMPLATE_TEXT.lastIndex;
    tokens.push({ text, isString: true });
    if (opensExpression === undefined) return;
    tokens.push(PLUS);
    braces.push(true);
  };
  TOKEN.lastIndex = 0;
  for (let match = TOKEN.exec(source); match !== null; match = TOKEN.exec(source)) {
    const [, double, single, other] = match;
    if (other === '{') braces.push(false);
    if (other === '}' && braces.pop()) {
      tokens.push(PLUS);
      readTemplateText();
    } else if (other === '`') {
      readTemplateText();
    } else if ((double ?? single ?? other) !== undefined) {
      tokens.push({ text: double ?? single ?? other, isString: other === undefined });
    }
  }
  return tokens;
}
