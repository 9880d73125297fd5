import type { Form, FormFile } from '../shared/handler';
import { mediaType } from '../shared/payload';
import { Refusal } from '../shared/refusal';

const MAX_PARTS = 1000;
const MAX_HEAD_BYTES = 8 * 1024;
const PARAMETER = /;[ \t]*([\w*-]+)=(?:"([^"]*)"|([^;\s]*))/g;

/** Reads `multipart/form-data` (RFC 7578). Nothing for another type. Files share the body's memory. */
export function parseMultipart(body: Buffer, contentType: string): Form | undefined {
  if (mediaType(contentType) !== 'multipart/form-data') return undefined;
  const pairs: [string, string][] = [];
  const files: FormFile[] = [];
  for (const part of partsOf(body, parametersOf(contentType).get('boundary'))) {
    const headEnd = part.subarray(0, MAX_HEAD_BYTES).indexOf('\r\n\r\n');
    const head = part.toString('utf8', 0, Math.max(headEnd, 0));
    const disposition = parametersOf(/\r\ncontent-disposition:([^\r]*)/i.exec(head)?.[1] ?? '');
    const [name, filename] = [disposition.get('name'), disposition.get('filename')];
    if (name === undefined) throw malformed('a part has no name');
    const content = part.subarray(headEnd + 4);
    if (filename === undefined) {
      pairs.push([name, content.toString()]);
    } else if (filename !== '' || content.length > 0) {
      // A browser sends a file input that was left empty as a part with neither.
      const type = /\r\ncontent-type:([^\r]*)/i.exec(head)?.[1].trim() ?? 'text/plain';
      files.push({ name, filename, contentType: type, content });
    }
  }
  return {
    fields: Object.setPrototypeOf(Object.fromEntries(pairs), null),
    files,
    getAll: (wanted) => pairs.filter(([name]) => name === wanted).map(([, value]) => value),
  };
}

/** Each part starts with the line break that follows its boundary. */
function* partsOf(body: Buffer, boundary: string | undefined): Iterable<Buffer> {
  if (!boundary || boundary.length > 70) throw malformed('its Content-Type has no boundary of 1 to 70 characters');
  const delimiter = Buffer.from(`\r\n--${boundary}`, 'latin1');
  const find = (from: number): number => {
    const index = body.indexOf(delimiter, from);
    if (index < 0) throw malformed('it ends before its last boundary');
    return index;
  };
  const hasPreamble = !body.subarray(0, delimiter.length - 2).equals(delimiter.subarray(2));
  let start = (hasPreamble ? find(0) : -2) + delimiter.length;
  for (let count = 1; body.toString('latin1', start, start + 2) !== '--'; count++) {
    if (count > MAX_PARTS) throw new Refusal(413, `The form has more than ${MAX_PARTS} parts. Send fewer.`);
    const end = find(start);
    yield body.subarray(start, end);
    start = end + delimiter.length;
  }
}

/** Browsers percent-encode a quote and line breaks in a name, and nothing else. */
function parametersOf(header: string): Map<string, string> {
  return new Map(
    [...header.matchAll(PARAMETER)].map(([, name, quoted, bare]) => [
      name.toLowerCase(),
      (quoted ?? bare).replace(/%(22|0D|0A)/g, decodeURIComponent),
    ]),
  );
}

function malformed(reason: string): Refusal {
  return new Refusal(400, `The multipart form is malformed: ${reason}.`);
}
