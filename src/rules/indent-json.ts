const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|\{\s*\}|\[\s*\]|[{}[\],:]|\s+/g;
/** Deeper lines are not indented further, so that the output stays linear in the input. */
const MAX_DEPTH = 64;

/** Lays valid JSON out as `JSON.stringify` does with two spaces. It parses nothing, so no number is rounded. */
export function indentJson(json: string): string {
  let depth = 0;
  const newLine = (change: number): string => `\n${'  '.repeat(Math.min((depth += change), MAX_DEPTH))}`;
  return json.replace(TOKEN, (token) => {
    if (token === '{' || token === '[') return token + newLine(1);
    if (token === '}' || token === ']') return newLine(-1) + token;
    if (token === ',') return token + newLine(0);
    if (token === ':') return ': ';
    return token[0] === '"' ? token : token.replace(/\s+/, '');
  });
}
