/** 429 is a function at its limit, and 499 a caller that gave up waiting. Any other 4xx is the caller's doing. */
export function isErrorStatus(status: number): boolean {
  return status >= 500 || status === 429 || status === 499;
}
