import { PATTERNS } from './credential-patterns';
import { MAX_NAME_LENGTH } from './credentials';
import type { Redaction } from './redaction';
import { REDACTED } from '../contract/recording';

// `fn_body_redaction.py` is the twin of this file. A body may have been cut, or be malformed, which is often why its
// call failed. So it is scanned and not parsed, and all that is no credential keeps its bytes.

/** `found` gets the names of the fields that the result no longer shows. */
export function redactBody(redaction: Redaction, body: Buffer, contentType: string, found: Set<string>): Buffer {
  // Latin-1 gives each byte back, and every pattern is ASCII.
  return Buffer.from(redactContent(redaction, body.toString('latin1'), contentType, found), 'latin1');
}

function redactContent(redaction: Redaction, text: string, contentType: string, found: Set<string>): string {
  const boundary = PATTERNS.boundary.exec(contentType)?.[1];
  if (boundary !== undefined) return redactParts(redaction, text, `--${boundary}`, found);
  // Senders often give JSON another type: curl calls it a form.
  if (PATTERNS.jsonStart.test(text)) return redactJson(redaction, text, found);
  return /urlencoded/i.test(contentType) ? redaction.ofQuery(text, found) : redaction.ofText(text);
}

function redactParts(redaction: Redaction, text: string, delimiter: string, found: Set<string>): string {
  const redactPart = (part: string): string => {
    const [head = '', name = ''] = PATTERNS.partHead.exec(part) ?? [];
    const content = part.slice(head.length).replace(/\r\n$/, '');
    const end = part.slice(head.length + content.length);
    if (content === '' || !redaction.covers(name)) return head + redactContent(redaction, content, '', found) + end;
    found.add(name);
    return head + REDACTED + end;
  };
  return text.split(delimiter).map(redactPart).join(delimiter);
}

function redactJson(redaction: Redaction, text: string, found: Set<string>): string {
  /** For each open bracket: the name of the field that it starts, and the credential that it is part of. */
  const open: { name: string; within?: string }[] = [];
  let name = '';
  let lastValue = '';
  /** Of the CloudEvent that is being scanned, whose data is searched as the body of a request would be. */
  let dataType: string | undefined;
  const credentialAbove = (): string | undefined => open.at(-1)?.within;
  const redactToken = (token: string, content?: string, end?: string): string => {
    if (token === '{' || token === '[') {
      open.push({ name, within: credentialAbove() ?? (redaction.coversAll(name) ? name : undefined) });
    } else if (token === '}' || token === ']') {
      name = open.pop()?.name ?? '';
      dataType = undefined;
    } else if (end?.endsWith(':')) {
      const isPair = content === 'value' && (name === 'name' || name === 'key');
      name = (isPair ? lastValue : decode(content!)).slice(-MAX_NAME_LENGTH);
    } else {
      const value = (lastValue = content === undefined ? token : decode(content));
      const closing = content === undefined || end === '"' ? '"' : '';
      const credential = credentialAbove() ?? (redaction.coversField(name, value) ? name : undefined);
      if (credential !== undefined && value !== '') {
        found.add(credential);
        return `"${REDACTED}${closing}`;
      }
      if (name === 'datacontenttype') dataType = value;
      const shown =
        name === 'data_base64'
          ? redactEncoded(redaction, value, dataType ?? '', found)
          : name === 'data' && dataType !== undefined
            ? redactContent(redaction, value, dataType, found)
            : redaction.ofText(value);
      if (shown !== value) return JSON.stringify(shown).slice(0, -1) + closing;
    }
    return token;
  };
  return text.replace(PATTERNS.jsonToken, redactToken);
}

/** The data of a structured CloudEvent. A cut may have left its last group of four incomplete. */
function redactEncoded(redaction: Redaction, base64: string, contentType: string, found: Set<string>): string {
  if (!PATTERNS.base64.test(base64)) return redaction.ofText(base64);
  const data = Buffer.from(base64.slice(0, base64.length - (base64.length % 4)), 'base64').toString('latin1');
  const shown = redactContent(redaction, data, contentType, found);
  return shown === data ? base64 : Buffer.from(shown, 'latin1').toString('base64');
}

/** Gives the string's UTF-8 as Latin-1, as the rest of the body is. */
function decode(content: string): string {
  if (!content.includes('\\')) return content;
  try {
    return Buffer.from(JSON.parse(`"${Buffer.from(content, 'latin1')}"`)).toString('latin1');
  } catch {
    return content;
  }
}
