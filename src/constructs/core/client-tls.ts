import { SecretValue } from 'cdk8s-plus-27';
import { Checker } from './checks/checker';

/**
 * The certificates of a connection to a source's server. All values are PEM.
 */
export interface ClientTlsOptions {
  /**
   * The certificate of the authority that signed the server's certificate.
   *
   * @default - the public authorities
   */
  readonly caCert?: SecretValue;

  /**
   * The client's certificate. Needs `key`.
   *
   * @default - none
   */
  readonly cert?: SecretValue;

  /**
   * The client's private key. Needs `cert`.
   *
   * @default - none
   */
  readonly key?: SecretValue;
}

export function checkClientTls(check: Checker, tls: ClientTlsOptions | undefined): void {
  if ((tls?.cert === undefined) !== (tls?.key === undefined)) {
    check.fail('`tls` has only one of `cert` and `key`. Give both, or neither.');
  }
}
