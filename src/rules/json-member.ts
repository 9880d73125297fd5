const BACKSLASH = 92;

/**
 * The text of one member of a JSON object, as it was written. Parsing it would round large numbers.
 *
 * @param json A valid object.
 */
export function memberText(json: string, name: string): string | undefined {
  const marks = /["{}[\],:]/g;
  let [depth, key, start] = [0, '', 0];
  let found: string | undefined;
  for (let mark; (mark = marks.exec(json));) {
    const { 0: text, index } = mark;
    if (text === '"') {
      marks.lastIndex = endOfString(json, index);
      if (depth === 1 && start === 0) key = JSON.parse(json.slice(index, marks.lastIndex));
    } else if (text === '{' || text === '[') {
      depth++;
    } else if (depth > 1) {
      if (text === '}' || text === ']') depth--;
    } else if (text === ':') {
      start = index + 1;
    } else {
      // Of two members with one name the last counts, as when it is parsed.
      if (start > 0 && key === name) found = json.slice(start, index).trim();
      start = 0;
    }
  }
  return found;
}

function endOfString(json: string, opening: number): number {
  let index = opening + 1;
  while (index < json.length && json[index] !== '"') index += json.charCodeAt(index) === BACKSLASH ? 2 : 1;
  return index + 1;
}
