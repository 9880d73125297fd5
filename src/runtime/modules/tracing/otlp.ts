// OTLP's JSON, written as text: building objects for JSON.stringify would cost several times as much.
// https://opentelemetry.io/docs/specs/otlp/#json-protobuf-encoding

export const SpanKind = { INTERNAL: 1, SERVER: 2, CLIENT: 3, PRODUCER: 4, CONSUMER: 5 } as const;

/** A caller chooses some of the values, and the queue must stay small. */
const MAX_TEXT_LENGTH = 256;
const PLAIN = /^[ !#-[\]-~]{0,256}$/;

export function quote(value: string): string {
  // Half of a surrogate pair would make a collector refuse the whole batch.
  return PLAIN.test(value) ? `"${value}"` : JSON.stringify(Buffer.from(value.slice(0, MAX_TEXT_LENGTH)).toString());
}

/** An attribute, after a comma. Nothing if it has no value. */
export function text(key: string, value: string | undefined): string {
  return value === undefined ? '' : `,{"key":"${key}","value":{"stringValue":${quote(value)}}}`;
}

/** The attribute that opens a list, and so has no comma. */
export function firstText(key: string, value: string): string {
  return text(key, value).slice(1);
}

export function integer(key: string, value: number | undefined): string {
  return value === undefined ? '' : `,{"key":"${key}","value":{"intValue":"${value}"}}`;
}

/** What comes before and after a list of spans in a request to the collector. */
export function envelope(resource: Readonly<Record<string, string | undefined>>): [Buffer, Buffer] {
  const attributes = Object.entries(resource).flatMap(([key, stringValue]) =>
    stringValue ? [{ key, value: { stringValue } }] : [],
  );
  return [
    Buffer.from(
      `{"resourceSpans":[{"resource":${JSON.stringify({ attributes })},"scopeSpans":[{"scope":{"name":"cdk8s-fn"},"spans":[`,
    ),
    Buffer.from(']}]}]}'),
  ];
}
