/** A string's text, or else a dotted name or one other character. */
export interface Token {
  readonly text: string;
  readonly isString?: boolean;
}

// The end of each is optional, so that text which lacks it is read once.
const COMMENT = String.raw`\/\/.*|\/\*[^]*?(?:\*\/|$)`;
const REGEXP = String.raw`(?<=[(,=:] ?)\/(?:[^/\\\n]|\\.)+\/?`;
const STRING = String.raw`"([^"\\\n]*(?:\\.[^"\\\n]*)*)"?|'([^'\\\n]*(?:\\.[^'\\\n]*)*)'?`;
const TEMPLATE = '`([^`\\\\]*(?:\\\\[^][^`\\\\]*)*)`?';
const TOKEN = new RegExp(String.raw`${COMMENT}|${REGEXP}|${STRING}|${TEMPLATE}|([\w$.]+|\S)`, 'g');
const PLUS: Token = { text: '+' };

/** Splits JavaScript or TypeScript, well enough to find the paths in it. A template is given as a sum. */
export function tokensOf(source: string): Token[] {
  const tokens: Token[] = [];
  for (const [, double, single, template, other] of source.matchAll(TOKEN)) {
    if (other !== undefined) tokens.push({ text: other });
    if ((double ?? single) !== undefined) tokens.push({ text: double ?? single, isString: true });
    template?.split(/\$\{([^{}]*)\}/).forEach((part, index) => {
      if (index % 2 === 0) tokens.push({ text: part, isString: true });
      else [PLUS, ...tokensOf(part), PLUS].forEach((token) => tokens.push(token));
    });
  }
  return tokens;
}
