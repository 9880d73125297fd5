import { unescape } from 'node:querystring';
import { isParameter, segmentsOf, withHead } from './route';
import { RouteConfig } from '../../../contract/runtime-config';

/** A path's segments. `ANY` is a parameter, and in a request it is a value that no route names. */
export type Segments = readonly string[];

/** A set of requests, whatever their host. */
export interface Pattern {
  readonly segments: Segments;
  readonly exact: boolean;
  /** Any method, when not set. */
  readonly methods?: readonly string[];
}

export interface SampleRequest {
  readonly segments: Segments;
  readonly method: string;
}

/** No path of a route has it. */
export const ANY = '{}';

/** In lower case, as a framework may ignore case. */
export function patternOf({ path, exact = false, methods }: RouteConfig): Pattern {
  const segments = segmentsOf(path).map((segment) => (isParameter(segment) ? ANY : unescape(segment).toLowerCase()));
  return { segments, exact, methods: withHead(methods) };
}

export function takes(pattern: Pattern, { segments, method }: SampleRequest): boolean {
  return coversPath(pattern, segments) && (pattern.methods?.includes(method) ?? true);
}

/** Whether `outer` takes every path that `inner` takes. */
export function coversPaths(outer: Pattern, inner: Pattern): boolean {
  return coversPath(outer, inner.segments) && (inner.exact || !outer.exact);
}

/** Whether `inner` names a part of `outer`: fewer paths, or the same paths and no other method. */
export function isPartOf(inner: Pattern, outer: Pattern): boolean {
  if (!coversPaths(outer, inner)) return false;
  const { methods } = outer;
  return !coversPaths(inner, outer) || !methods || (inner.methods?.every((name) => methods.includes(name)) ?? false);
}

/**
 * The most general requests that both patterns take, one for each method and length.
 * A route that takes one of them takes all that it stands for.
 */
export function commonRequests(a: Pattern, b: Pattern, maxLength: number): SampleRequest[] {
  const shortest = Math.max(a.segments.length, b.segments.length);
  const segmentAt = (index: number): string =>
    [a.segments[index], b.segments[index]].find((segment) => segment !== undefined && segment !== ANY) ?? ANY;
  const segments = Array.from({ length: shortest }, (_, index) => segmentAt(index));
  const requests: SampleRequest[] = [];
  while (segments.length <= maxLength && coversPath(a, segments) && coversPath(b, segments)) {
    for (const method of a.methods ?? b.methods ?? [ANY]) {
      if (b.methods?.includes(method) ?? true) requests.push({ segments: [...segments], method });
    }
    segments.push(ANY);
  }
  return requests;
}

function coversPath({ segments, exact }: Pattern, path: Segments): boolean {
  const lengthFits = exact ? path.length === segments.length : path.length >= segments.length;
  return lengthFits && segments.every((segment, index) => segment === ANY || segment === path[index]);
}
