import { unescape } from 'node:querystring';
import { HEADER_NAMES_ATTRIBUTE, headerAttribute } from '../../../../contract/event-attributes';
import type { CloudEvent } from '../../../shared/cloud-event';

/** One event of a call. */
export interface Delivered extends CloudEvent {
  /** From 1. Knative does not count. */
  readonly attempt: number;
}

/** The trigger that delivers a call's events. */
export interface Origin {
  /** Its name, or the function's if the sender gives none. */
  readonly name: string;
  readonly orderBy?: string;
  readonly isBatch: boolean;
}

/** Gives the Lambda event for the events of one call, in JSON. There is at least one. */
export type Shape = (events: readonly Delivered[], origin: Origin) => string;

/** When it happened, or now if it does not say. */
export function timeOf({ attributes }: CloudEvent): Date {
  const time = new Date(attributes.time);
  return Number.isNaN(time.getTime()) ? new Date() : time;
}

/** The headers of a broker's message, which its connector has made attributes that start with `prefix`. */
export function headersOf({ attributes }: CloudEvent, prefix: string): [string, string][] {
  const names = attributes[HEADER_NAMES_ATTRIBUTE]?.split(',').map((name) => unescape(name)) ?? [];
  const nameOf = (attribute: string): string =>
    names.findLast((name) => headerAttribute(prefix, name) === attribute) ?? attribute.slice(prefix.length);
  return Object.entries(attributes).flatMap(([attribute, value]) =>
    attribute.startsWith(prefix) ? [[nameOf(attribute), value] as [string, string]] : [],
  );
}
