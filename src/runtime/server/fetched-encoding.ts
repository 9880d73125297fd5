const ALWAYS_DECODED = ['gzip', 'x-gzip', 'deflate', 'br'];
/** The first version of Node's `fetch` that decodes zstd. */
const UNDICI_WITH_ZSTD = '7.11.0';

/** Whether `fetch` decompresses a body with this `Content-Encoding`. It leaves all codings if it does not know one. */
export function isDecodedByFetch(encoding: string): boolean {
  return encoding
    .split(',')
    .map((coding) => coding.trim().toLowerCase())
    .every((coding) => ALWAYS_DECODED.includes(coding) || (coding === 'zstd' && decodesZstd()));
}

function decodesZstd(): boolean {
  return (process.versions.undici ?? '').localeCompare(UNDICI_WITH_ZSTD, 'en', { numeric: true }) >= 0;
}

/**
 * `fetch` decompresses a body, but keeps the headers that describe the compressed one. Code that passes the response on
 * copies them, in ways that cannot be recognized later. So they are removed as it arrives.
 */
export function correctFetchedHeaders(): void {
  const { fetch } = globalThis;
  globalThis.fetch = (...args) => fetch(...args).then(corrected);
}

function corrected(response: Response): Response {
  const encoding = response.headers.get('content-encoding');
  if (encoding === null || !isDecodedByFetch(encoding)) return response;
  // Its own headers are immutable, and a new response would lose `url` and `redirected`.
  const headers = new Headers(response.headers);
  headers.delete('content-encoding');
  headers.delete('content-length');
  const clone = response.clone.bind(response);
  return Object.defineProperties(response, {
    headers: { value: headers, configurable: true },
    clone: { value: () => corrected(clone()), configurable: true, writable: true },
  });
}
