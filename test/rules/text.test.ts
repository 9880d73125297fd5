import { decodeText, textOrNothing } from '../../src/rules/text';

const TEXT = 'a: 1\nb: Zoë 😀\n';
const marked = (text: string, encoding: BufferEncoding) => Buffer.from(`\uFEFF${text}`, encoding);
const decode = (bytes: Buffer) => decodeText(bytes, 'file', (message) => new RangeError(message));

test.each([
  ['UTF-8', Buffer.from(TEXT), TEXT],
  ['UTF-8 with a byte order mark', marked(TEXT, 'utf8'), TEXT],
  ['UTF-16', marked(TEXT, 'utf16le'), TEXT],
  ['big-endian UTF-16', marked(TEXT, 'utf16le').swap16(), TEXT],
  ['a replacement character that the file holds', Buffer.from('\uFFFD'), '\uFFFD'],
  ['an empty file', Buffer.of(), ''],
])('%s is read', (_, bytes, text) => {
  expect([decode(bytes), textOrNothing(bytes)]).toEqual([text, text]);
});

test.each([
  ['Latin-1', Buffer.from('a: 1\nb: Zoë\n', 'latin1'), 2],
  ['UTF-16 with no byte order mark', Buffer.from('a: 1', 'utf16le'), 1],
  ['half a character of UTF-16', marked('a\n\n\uD83D', 'utf16le'), 3],
  ['UTF-32', Buffer.of(0xff, 0xfe, 0, 0, 0x61, 0, 0, 0), 1],
])('%s is refused, with the file, the line and the fix', (_, bytes, line) => {
  expect(() => decode(bytes)).toThrow(`file:${line}: this is not valid UTF-8 text. Save the file as UTF-8.`);
  expect(textOrNothing(bytes)).toBeUndefined();
});
