import { DNS_NAME } from './names';

/** The methods that a route can name. */
export const METHODS = ['DELETE', 'GET', 'HEAD', 'OPTIONS', 'PATCH', 'POST', 'PUT'];
export const HEADER_NAME = /^[-!#$%&'*+.^_`|~A-Za-z0-9]+$/;

/** Whether a route can have this host: a DNS name, with or without a leading wildcard, and no IP address. */
export function isHost(name: string): boolean {
  return DNS_NAME.test(name.replace(/^\*\./, '')) && !/^[\d.]+$/.test(name);
}

/** Whether a host, as a URL writes it, is this machine. */
export function isLoopback(hostname: string): boolean {
  return /^(localhost|127(\.\d+){3}|\[::1\])$/.test(hostname);
}
