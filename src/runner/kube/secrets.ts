import { Kind, isKind } from './kinds';
import { at, isMapping } from './object';
import type { KubeObject } from '../types';

export const HIDDEN = '(hidden)';

/** Anything shorter would match ordinary words and numbers all over a message. */
const MIN_LENGTH = 4;

/** Removes the values of known Secrets from text that the server, a webhook or a pod wrote. */
export class Redactor {
  private readonly values = new Set<string>();

  public learn(object: KubeObject): void {
    const data = at(object, 'data');
    if (!isKind(object, Kind.SECRET) || !isMapping(data)) return;
    for (const encoded of Object.values(data).map(String)) {
      const plain = Buffer.from(encoded, 'base64').toString();
      const lines = plain.split(/\r?\n/).map((line) => line.trim());
      for (const form of [encoded, plain, JSON.stringify(plain).slice(1, -1), ...lines]) {
        if (form.length >= MIN_LENGTH) this.values.add(form);
      }
    }
  }

  public redact(text: string): string {
    const present = [...this.values].filter((value) => text.includes(value)).sort((a, b) => b.length - a.length);
    return present.reduce((result, value) => result.replaceAll(value, HIDDEN), text);
  }
}
