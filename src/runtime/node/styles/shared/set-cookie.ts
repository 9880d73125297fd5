/** As Express takes them. */
export interface CookieOptions {
  /** In milliseconds. */
  readonly maxAge?: number;
  readonly expires?: Date;
  readonly domain?: string;
  readonly path?: string;
  readonly httpOnly?: boolean;
  readonly secure?: boolean;
  readonly sameSite?: boolean | string;
  readonly signed?: boolean;
}

export function formatCookie(name: string, value: unknown, options: CookieOptions = {}): string {
  const { maxAge, domain, path = '/', httpOnly, secure, sameSite, signed } = options;
  if (signed) throw new Error('Signed cookies need cookie-parser, which is not here. Sign the value in the handler.');
  if (/[;=]/.test(name) || /;/.test(`${domain}${path}${sameSite}`)) {
    throw new TypeError(`The name or an option of the cookie "${name}" has a ";" or "=". Remove it.`);
  }
  const expires = maxAge === undefined ? options.expires : new Date(Date.now() + maxAge);
  const site = sameSite === true ? 'strict' : sameSite;
  return [
    `${name}=${encodeURIComponent(typeof value === 'object' ? `j:${JSON.stringify(value)}` : String(value))}`,
    maxAge !== undefined && `Max-Age=${Math.floor(maxAge / 1000)}`,
    domain && `Domain=${domain}`,
    `Path=${path}`,
    expires && `Expires=${expires.toUTCString()}`,
    httpOnly && 'HttpOnly',
    secure && 'Secure',
    site && `SameSite=${site[0].toUpperCase()}${site.slice(1)}`,
  ]
    .filter(Boolean)
    .join('; ');
}
