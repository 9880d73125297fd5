import type { JWTPayload } from 'jose';
import type { JwtConfig } from '../../../contract/auth';
import type { Denial } from '../../server/guard';

/** Why the holder of a valid token may not use a route. Nothing if they may. */
export function lackOfPermission(config: JwtConfig, token: JWTPayload): Denial | undefined {
  const { subjects, claims = {}, scopes = [] } = config;
  if (subjects && !subjects.some((subject) => coversSubject(subject, token.sub))) return notAllowed('sub');
  for (const name in claims) {
    if (!textsOf(token[name]).some((text) => claims[name].includes(text))) return notAllowed(name);
  }
  const granted = scopesOf(token);
  if (scopes.every((scope) => granted.includes(scope))) return undefined;
  return {
    status: 403,
    message: `The token lacks a scope. This route needs: ${scopes.join(' ')}.`,
    headers: [['www-authenticate', `Bearer error="insufficient_scope", scope="${scopes.join(' ')}"`]],
  };
}

function coversSubject(pattern: string, subject: unknown): boolean {
  if (typeof subject !== 'string') return false;
  return pattern.endsWith('*') ? subject.startsWith(pattern.slice(0, -1)) : subject === pattern;
}

function textsOf(claim: unknown): string[] {
  return [claim]
    .flat()
    .filter((value) => typeof value === 'string' || typeof value === 'boolean')
    .map(String);
}

function scopesOf({ scope, scp }: JWTPayload): unknown[] {
  return [scope, scp].flatMap((value) =>
    typeof value === 'string' ? value.split(' ') : Array.isArray(value) ? value : [],
  );
}

/** It does not say which values would do, as a stranger may be asking. */
function notAllowed(claim: string): Denial {
  return {
    status: 403,
    message: `The token's "${claim}" is not one that this route allows.`,
    headers: [['www-authenticate', 'Bearer error="insufficient_scope"']],
  };
}
