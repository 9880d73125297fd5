const POWERS = 'kmgtpe';

/** The bytes of a quantity of storage, such as `64Mi`, `1G` or `1e9`. */
export function bytesOf(quantity: string | number): number {
  const [, amount, prefix, binary] = /^(.*?)(?:([kKMGTPEm])(i?))?$/.exec(String(quantity))!;
  if (prefix === undefined) return Number(amount);
  if (prefix === 'm') return Number(amount) / 1000;
  return Number(amount) * (binary ? 1024 : 1000) ** (POWERS.indexOf(prefix.toLowerCase()) + 1);
}
