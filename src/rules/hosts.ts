/** Whether a route's host takes `host`. A leading `*.` stands for one or more labels. */
export function coversHost(pattern: string, host: string): boolean {
  return pattern.startsWith('*.') ? host.length >= pattern.length && host.endsWith(pattern.slice(1)) : host === pattern;
}
