import { existsSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { rootCertificates } from 'node:tls';
import { isInPod } from '../network';

/** Where Linux distributions keep theirs. */
const BUNDLES = [
  '/etc/ssl/certs/ca-certificates.crt',
  '/etc/pki/tls/certs/ca-bundle.crt',
  '/etc/ssl/ca-bundle.pem',
  '/etc/ssl/cert.pem',
];

/** The stock Node image has no system certificates, so a program in it could reach no HTTPS server. */
export function rootCertificatesEnv(): NodeJS.ProcessEnv {
  if (!isInPod() || process.env.SSL_CERT_FILE || BUNDLES.some((path) => existsSync(path))) return {};
  const file = join(tmpdir(), '.cdk8s-fn-roots.pem');
  writeFileSync(file, `${rootCertificates.join('\n')}\n`);
  return { SSL_CERT_FILE: file };
}
