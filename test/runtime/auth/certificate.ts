import { execFileSync } from 'node:child_process';

/** A private key, and then a certificate that it has signed for itself, in PEM. */
export function selfSigned(host: string): string {
  const key = '-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout -';
  const args = `req -x509 ${key} -subj /CN=test -addext subjectAltName=DNS:${host},IP:127.0.0.1`;
  return execFileSync('openssl', args.split(' '), { encoding: 'utf8', stdio: 'pipe' });
}

export const certificateIn = (pem: string): string => pem.slice(pem.indexOf('-----BEGIN CERTIFICATE'));
