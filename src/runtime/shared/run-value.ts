import { toJson } from './json';
import type { Json } from '../../contract/workflow';

/** A value as a run stores it. Throws a `TypeError` for what JSON would lose. */
export function toRunValue(value: unknown): Json | undefined {
  if (ArrayBuffer.isView(value)) throw new TypeError('Bytes cannot be sent as JSON. Convert them to base64 first.');
  const json = toJson(value);
  if (json === undefined && value !== undefined) throw new TypeError(`A ${typeof value} cannot be sent as JSON.`);
  return json;
}
