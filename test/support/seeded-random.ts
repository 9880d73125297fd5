/** Gives numbers from 0 to 1, which are the same for each seed. */
export function randomFrom(seed: number): () => number {
  return () => (seed = (seed * 1_664_525 + 1_013_904_223) % 2 ** 32) / 2 ** 32;
}
