import { createLocalJWKSet, errors, type JSONWebKeySet, jwtVerify, type JWTVerifyGetKey } from 'jose';
import { announcementAudience } from '../../contract/waker';
import { callKube } from '../shared/kube-api';
import { log } from '../shared/log';

interface PodClaims {
  readonly 'kubernetes.io'?: { readonly namespace?: string; readonly pod?: { readonly name?: string } };
}

/** Any pod can send a token with an unknown key, and must not be able to flood the API server that way. */
const REFETCH_MS = 10_000;

/** Checks the tokens with which pods announce themselves. Without that, any pod could claim the held requests. */
export class Tokens {
  private keys?: JWTVerifyGetKey;
  private fetchedAt = -Infinity;

  constructor(private readonly namespace: string) {}

  /** Every ServiceAccount may read the cluster's public keys, so this needs no Role. */
  public async fetchKeys(): Promise<void> {
    if (performance.now() - this.fetchedAt < REFETCH_MS) return;
    this.fetchedAt = performance.now();
    try {
      this.keys = createLocalJWKSet(
        await callKube<JSONWebKeySet>('/openid/v1/jwks', { accept: 'application/jwk-set+json' }),
      );
    } catch (error) {
      const reason = (error as Error).message;
      log.warn("Cannot read the cluster's keys, so a wake waits for Kubernetes to report the pod", { reason });
    }
  }

  /** The name of the pod that was given this token, if that is a pod of the function. */
  public async podOf(token: string, functionName: string): Promise<string | undefined> {
    try {
      if (this.keys === undefined) throw new errors.JWKSNoMatchingKey();
      const options = { audience: announcementAudience(functionName), clockTolerance: 60 };
      const claims = (await jwtVerify<PodClaims>(token, this.keys, options)).payload['kubernetes.io'];
      return claims?.namespace === this.namespace ? claims.pod?.name : undefined;
    } catch (error) {
      if (error instanceof errors.JWKSNoMatchingKey) void this.fetchKeys();
      return undefined;
    }
  }
}
