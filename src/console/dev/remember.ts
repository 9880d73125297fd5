const MAX_LINKS = 20_000;

/** Sets an entry of a map that must not grow for ever. Gives the oldest, if that had to make room. */
export function remember<T>(map: Map<string, T>, key: string, value: T, limit: number = MAX_LINKS): T | undefined {
  map.delete(key);
  if (map.set(key, value).size <= limit) return undefined;
  const [[oldestKey, oldest]] = map;
  map.delete(oldestKey);
  return oldest;
}
