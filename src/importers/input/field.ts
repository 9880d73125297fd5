import { isCredential } from './credentials';
import { Template, textOf } from './variables';

export interface InputFile {
  /** As the user would type it. */
  readonly path: string;
  /** Relative to what is being imported, so that generated code does not depend on where that was. */
  readonly name: string;
}

export interface Place {
  readonly file: InputFile;
  readonly line: number;
}

/** Something that the user must know about the import. */
export interface Note extends Place {
  readonly kind: 'supply' | 'guess' | 'dropped';
  readonly message: string;
  /** The prop of the generated construct that it concerns, such as `scaling` or `env.TOKEN`. */
  readonly prop?: string;
}

export type Json = string | number | boolean | null | readonly Json[] | { readonly [key: string]: Json };

export type Content =
  | { readonly kind: 'nothing' }
  | { readonly kind: 'scalar'; readonly template: Template; readonly isQuoted: boolean }
  | { readonly kind: 'list' | 'map'; readonly children: readonly Field[] };

const INT32_MAX = 2 ** 31 - 1;

/**
 * A value of an input file, or the absence of one. It knows its line and whether it has been read,
 * so whatever no importer asks for turns up in `notes()`.
 */
export class Field {
  /** Text that is part of a field, such as its key. */
  public static of({ place, key }: Field, text: string): Field {
    return new Field(place, key, { kind: 'scalar', template: [text], isQuoted: true });
  }

  private state: 'unread' | 'opened' | 'read' = 'unread';

  public constructor(
    public readonly place: Place,
    /** Its key as written. An item has that of its list. */
    public readonly key: string,
    private readonly content: Content,
    /** A missing field shares those of its parent, so that none is lost. */
    private readonly own: Note[] = [],
  ) {}

  /** Whether it holds anything. Tools write out empty values for what was never set. */
  public get isSet(): boolean {
    const { content } = this;
    if (content.kind === 'scalar') return content.template.length > 0;
    return this.children.some((child) => child.isSet);
  }

  public get shape(): Content['kind'] {
    return this.content.kind;
  }

  /** Its value in quotes, for a message. */
  public get shown(): string {
    const text = this.peek() ?? '';
    if (isCredential(this.key, text)) return 'its value';
    return JSON.stringify(text.length > 120 ? `${text.slice(0, 120)}...` : text);
  }

  private get children(): readonly Field[] {
    return 'children' in this.content ? this.content.children : [];
  }

  /** The field below it. Keys match whatever their case, hyphens and underscores. */
  public get(key: string, ...rest: string[]): Field {
    const entries = this.entries();
    const candidates = entries.filter((entry) => loosely(entry.key) === loosely(key));
    const child =
      candidates.find((entry) => entry.key === key) ??
      candidates.at(-1) ??
      new Field(this.place, key, { kind: 'nothing' }, this.own);
    return rest.length === 0 ? child : child.get(rest[0], ...rest.slice(1));
  }

  /** Like `get`, but a value of another shape is no mistake. */
  public has(key: string): boolean {
    return this.shape === 'map' && this.children.some((entry) => loosely(entry.key) === loosely(key));
  }

  /** Other text in its place. What is noted on that is noted on this. */
  public withText(text: string): Field {
    const content: Content = text === '' ? { kind: 'nothing' } : { kind: 'scalar', template: [text], isQuoted: true };
    return new Field(this.place, this.key, content, this.own);
  }

  /** Itself, unless only the other is set. */
  public or(other: Field): Field {
    return this.isSet || !other.isSet ? this : other;
  }

  public entries(): readonly Field[] {
    if (this.shape !== 'map') return this.refuse('must be a map of keys and values') ?? [];
    this.open();
    return this.children;
  }

  /** A single value counts as a list of one. */
  public items(): readonly Field[] {
    if (this.shape !== 'list') return this.isSet ? [this] : [];
    this.open();
    return this.children.filter((child) => child.isSet);
  }

  /** The text as it was written, so `1.0` is "1.0". This does not count as reading it. */
  public peek(): string | undefined {
    return this.content.kind === 'scalar' ? textOf(this.content.template) || undefined : undefined;
  }

  public text(): string | undefined {
    return textOf(this.template() ?? []) || undefined;
  }

  public template(): Template | undefined {
    if (this.content.kind === 'list' || this.content.kind === 'map') {
      return this.isSet ? this.refuse('must be a single value') : [];
    }
    this.ignore();
    return this.content.kind === 'scalar' ? this.content.template : [];
  }

  /** The text, if it passes the test. */
  public matching(test: Pick<RegExp, 'test'>, expected: string): string | undefined {
    const text = this.text()?.trim();
    return text === undefined || test.test(text) ? text : this.refuse(`must be ${expected}`);
  }

  public flag(): boolean | undefined {
    const text = this.matching(/^(true|false|yes|no|on|off|y|n|1|0)$/i, 'true or false');
    return text === undefined ? undefined : /^(true|yes|on|y|1)$/i.test(text);
  }

  public integer(min = 0, max = INT32_MAX): number | undefined {
    const test = (text: string): boolean => /^\+?\d+(\.0*)?$/.test(text) && Number(text) >= min && Number(text) <= max;
    const text = this.matching({ test }, `a whole number from ${min}${max === INT32_MAX ? ' up' : ` to ${max}`}`);
    return text === undefined ? undefined : Number(text);
  }

  /** A whole number, where 0 is how Go writes that none was set. */
  public positive(max?: number): number | undefined {
    return this.integer(0, max) || undefined;
  }

  /** All of it, with unquoted numbers and booleans as such. */
  public json(): Json {
    this.ignore();
    const { content } = this;
    if (content.kind === 'nothing') return null;
    if (content.kind === 'scalar') {
      const text = textOf(content.template);
      const isTyped = !content.isQuoted && /^(true|false|-?(0|[1-9]\d{0,14})(\.\d+)?)$/.test(text);
      return isTyped ? (JSON.parse(text) as Json) : text;
    }
    if (content.kind === 'list') return content.children.map((child) => child.json());
    return Object.fromEntries(content.children.map((child) => [child.key, child.json()]));
  }

  /** Itself and all below it. */
  public descendants(): Field[] {
    return [this, ...this.children.flatMap((child) => child.descendants())];
  }

  /** An unread copy, for a definition that several functions share. */
  public copy(): Field {
    const { content } = this;
    const copy = new Field(
      this.place,
      this.key,
      'children' in content ? { ...content, children: content.children.map((child) => child.copy()) } : content,
    );
    copy.own.push(...this.own);
    return copy;
  }

  /** For what says nothing about how a function runs. With keys, it is those fields below it. */
  public ignore(...keys: string[]): void {
    if (keys.length === 0) this.state = 'read';
    keys.forEach((key) => this.get(key).ignore());
  }

  /** For a value that a tool wrote by default, or that asks for what happens anyway. Says whether anything is left. */
  public differsFrom(...defaults: string[]): boolean {
    if (defaults.includes(this.peek()?.toLowerCase() ?? '')) this.ignore();
    return this.isSet && this.state !== 'read';
  }

  /** Reports that it is left out, if it is set. The reason continues a sentence that starts with its key. */
  public drop(reason: string, prop?: string): undefined {
    this.ignore();
    if (this.isSet) this.note('dropped', `\`${this.key}\` ${reason}`, prop);
    return undefined;
  }

  public guess(message: string, prop?: string): void {
    this.note('guess', message, prop);
  }

  public supply(message: string, prop?: string): void {
    this.note('supply', message, prop);
  }

  public note(kind: Note['kind'], message: string, prop?: string, place: Place = this.place): void {
    this.own.push({ ...place, kind, message, prop });
  }

  /** What was noted on it and below it, and a note for each setting that was never read. */
  public notes(): Note[] {
    if (this.state === 'unread' && this.isSet) this.drop('has no equivalent, and was left out.');
    if (this.state === 'read') return this.descendants().flatMap((field) => field.own);
    return [...this.own, ...this.children.flatMap((child) => child.notes())];
  }

  private open(): void {
    if (this.state === 'unread') this.state = 'opened';
  }

  private refuse(rule: string): undefined {
    return this.own.some(({ kind }) => kind === 'dropped') ? undefined : this.drop(`${rule}, so it was left out.`);
  }
}

function loosely(key: string): string {
  return key.toLowerCase().replace(/[-_]/g, '');
}
