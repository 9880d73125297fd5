const [QUOTE, BACKSLASH, COMMA, COLON, OPEN_OBJECT, CLOSE_OBJECT, OPEN_ARRAY, CLOSE_ARRAY] = Buffer.from('"\\,:{}[]');

export interface ScannedValue {
  /** The index of the comma or bracket that follows the value, or else the length of the text. */
  readonly end: number;
  /** Where the wanted member's value is, with the white space around it. */
  readonly member?: readonly [start: number, end: number];
}

/**
 * The text of one member of a JSON object, as it was written. Parsing it would round large numbers.
 *
 * @param json A valid object.
 */
export function memberText(json: string, name: string): string | undefined {
  const { member } = scanValue(json, 0, name);
  return member && json.slice(...member).trim();
}

/** Finds the end of the JSON value at `start`, and its member `name`. It does not check that the value is valid. */
export function scanValue(json: string, start: number, name: string): ScannedValue {
  let depth = 0;
  let valueStart = 0;
  let isWanted = false;
  let member: ScannedValue['member'];
  for (let index = start; index < json.length; index++) {
    const code = json.charCodeAt(index);
    if (code === QUOTE) {
      const closing = closingQuote(json, index);
      if (depth === 1 && valueStart === 0) isWanted = isKey(json.slice(index + 1, closing), name);
      index = closing;
    } else if (code === OPEN_OBJECT || code === OPEN_ARRAY) {
      depth++;
    } else if (code === COLON) {
      if (depth === 1) valueStart = index + 1;
    } else if (code === COMMA || code === CLOSE_OBJECT || code === CLOSE_ARRAY) {
      if (depth === 0) return { end: index, member };
      if (depth === 1) {
        // Of two members with one name the last counts, as when it is parsed.
        if (valueStart > 0 && isWanted) member = [valueStart, index];
        valueStart = 0;
      }
      if (code !== COMMA) depth--;
    }
  }
  return { end: json.length, member };
}

function isKey(written: string, name: string): boolean {
  return written === name || (written.includes('\\') && JSON.parse(`"${written}"`) === name);
}

function closingQuote(json: string, opening: number): number {
  for (let index = json.indexOf('"', opening + 1); index >= 0; index = json.indexOf('"', index + 1)) {
    let backslashes = 0;
    while (json.charCodeAt(index - 1 - backslashes) === BACKSLASH) backslashes++;
    if (backslashes % 2 === 0) return index;
  }
  return json.length;
}
