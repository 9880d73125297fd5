import { type Kind, OPTIONS } from './redaction-cases';
import { redactBody } from '../../src/rules/body-redaction';
import { Redaction } from '../../src/rules/redaction';

const redaction = new Redaction(OPTIONS);

export function redact(kind: Kind, input: string): string {
  if (kind === 'text') return redaction.ofText(input);
  return kind === 'url'
    ? redaction.ofUrl(input)
    : redactBody(redaction, Buffer.from(input), kind, new Set()).toString();
}
