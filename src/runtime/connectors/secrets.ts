import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { unescape } from 'node:querystring';
import { REDACTED } from '../../contract/recording';
import { Redaction } from '../../rules/redaction';
import type { Logger, LogMethod } from '../shared/handler';
import { log } from '../shared/log';

/** The mounted secrets of a source. A client or a server may repeat one in an error, so they are cut out of all text. */
export class Secrets {
  public readonly log: Logger = {
    debug: this.hiding(log.debug),
    info: this.hiding(log.info),
    warn: this.hiding(log.warn),
    error: this.hiding(log.error),
  };

  /** Longest first, as one may be part of another. */
  private hidden: string[] = [];
  private readonly redaction = new Redaction();

  constructor(private readonly folder: string | undefined) {}

  public read(name: string, isConfidential: boolean = true): string | undefined {
    const path = this.folder && join(this.folder, name);
    if (!path || !existsSync(path)) return undefined;
    const value = readFileSync(path, 'utf8');
    if (isConfidential) {
      const password = URL.canParse(value) ? new URL(value).password : '';
      const forms = [value.trim(), password, unescape(password)].filter(Boolean);
      this.hidden = [...new Set([...this.hidden, ...forms])].sort((a, b) => b.length - a.length);
    }
    return value;
  }

  public hide(text: string): string {
    return this.redaction.ofText(this.hidden.reduce((shown, secret) => shown.replaceAll(secret, REDACTED), text));
  }

  private hiding(write: LogMethod): LogMethod {
    const shown = (_key: string, value: unknown): unknown => {
      const plain = value instanceof Error ? value.message : value;
      return typeof plain === 'string' ? this.hide(plain) : typeof plain === 'bigint' ? String(plain) : plain;
    };
    return (message, fields) => write(this.hide(message), fields && JSON.parse(JSON.stringify(fields, shown)));
  }
}
