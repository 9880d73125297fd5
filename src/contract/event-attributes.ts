// The HTTP binding of CloudEvents asks for percent-encoded headers. Knative's SDKs neither encode nor decode them
// (cloudevents/sdk-go, v2/protocol/http/message.go), so its filters and its subscribers would see the escapes.

const URI_ATTRIBUTES = ['source', 'dataschema'];
const NOT_IN_URI = /[^\w\-.~:/?#[\]@!$&'()*+,;=%]+|%(?![0-9a-f]{2})/gi;
/** Control characters, and a space at either end, which HTTP would trim. */
const NOT_IN_HEADER = /[^ -~\x80-\uffff]+|^ | $/g;

/** An attribute as Knative carries it: as it is, with percent-escapes only for what a header or a URI cannot hold. */
export function attributeText(name: string, value: string): string {
  return percentEncode(value, URI_ATTRIBUTES.includes(name) ? NOT_IN_URI : NOT_IN_HEADER);
}

/** The header of an attribute in binary mode. Its value is UTF-8, with one character for each byte, as Node takes it. */
export function attributeHeader(name: string, value: string): [string, string] {
  return [`ce-${name}`, Buffer.from(attributeText(name, value)).toString('latin1')];
}

export function percentEncode(text: string, unsafe: RegExp): string {
  return text.replace(unsafe, (run) => Buffer.from(run).toString('hex').toUpperCase().replace(/../g, '%$&'));
}

/** A broker's header as an attribute, whose name has only lower-case letters and digits. */
export function headerAttribute(prefix: string, name: string): string {
  return prefix + name.toLowerCase().replace(/[^a-z0-9]/g, '');
}

/** The names of a message's headers that their attributes do not spell: percent-encoded, with commas between them. */
export const HEADER_NAMES_ATTRIBUTE = 'headernames';
