import { escape, unescape } from 'node:querystring';
import { at, describe, isMapping } from './object';
import { Kind, isKind } from '../../contract/kinds';
import { credentialsIn, hideCredentials } from '../../rules/credentials';
import type { KubeObject } from '../types';

export const HIDDEN = '(hidden)';

/** Anything shorter would match ordinary words and numbers all over a message. */
const MIN_LENGTH = 4;

/** Removes the values of known Secrets, and what looks like a credential, from text that the server, a webhook or a pod wrote. */
export class Redactor {
  private readonly values = new Set<string>();
  /** How our own messages name things. Hiding a value that is part of a name would garble them, and give it away. */
  private readonly mentions = new Set<string>();

  /** Names something that messages may mention. */
  public keep(mention: string): void {
    this.mentions.add(mention);
  }

  public learn(object: KubeObject): void {
    const { name, namespace } = object.metadata;
    this.mentions.add(describe(object)).add(`pod ${name}-`);
    if (namespace) this.mentions.add(`namespace "${namespace}"`);

    const data = at(object, 'data');
    if (!isKind(object, Kind.SECRET) || !isMapping(data)) return;
    for (const encoded of Object.values(data).map(String)) {
      const plain = Buffer.from(encoded, 'base64').toString();
      // A client that is given a URL or a file of settings may repeat only the password.
      const parts = credentialsIn(plain).flatMap(({ value }) => [value, unescape(value.replace(/^[^:]*:/, ''))]);
      for (const value of [encoded, plain, ...parts]) this.hideAlso(value);
    }
  }

  /** Hides a value, each of its lines, and the ways in which a URL or a log in JSON spells it. */
  public hideAlso(value: string): void {
    const escaped = (text: string): string => JSON.stringify(text).slice(1, -1);
    const inAscii = escaped(value).replace(
      /[^\0-\x7f]/g,
      (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`,
    );
    const lines = value.split(/\r?\n/).map((line) => line.trim());
    for (const form of [value, escaped(value), escaped(escaped(value)), inAscii, escape(value), ...lines]) {
      if (form.length >= MIN_LENGTH) this.values.add(form);
    }
  }

  public redact(text: string): string {
    const present = [...this.values].filter((value) => text.includes(value)).sort((a, b) => b.length - a.length);
    const rest = present.reduce((result, value) => this.hide(value, result), text);
    return hideCredentials(rest, HIDDEN);
  }

  private hide(value: string, text: string): string {
    const mentions = [...this.mentions].filter((mention) => mention.includes(value) && text.includes(mention));
    const isInMention = (index: number): boolean =>
      mentions.some((mention) => {
        const start = text.lastIndexOf(mention, index);
        return start >= 0 && index + value.length <= start + mention.length;
      });
    return text.replaceAll(value, (_, index: number) => (isInMention(index) ? value : HIDDEN));
  }
}
