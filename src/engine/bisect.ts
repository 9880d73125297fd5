/** How many items of a sorted list come before the first one that fails the test. */
export function countWhile<T>(sorted: readonly T[], test: (item: T) => boolean): number {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = Math.floor((low + high) / 2);
    if (test(sorted[middle])) low = middle + 1;
    else high = middle;
  }
  return low;
}
