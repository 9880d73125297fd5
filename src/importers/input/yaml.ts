import {
  Alias,
  Document,
  isAlias,
  isMap,
  isScalar,
  isSeq,
  LineCounter,
  Node,
  Pair,
  parseAllDocuments,
  Scalar,
  visit,
} from 'yaml';
import { Content, Field, InputFile, Place } from './field';
import { Substitution, Template, textOf, variablesOf } from './variables';
import { decodeText } from '../../rules/text';
import { ImportError, TemplateError } from '../import-error';

interface Parsed {
  readonly documents: readonly Document.Parsed[];
  readonly lines: LineCounter;
}

/** What comes along when a file is copied from a page, and that the parser's message would not explain. */
const PASTED = [
  [/^```/, 'Remove the Markdown fence around it.'],
  [/^[ -]*([\w.-]+:)?\u00a0/, 'It has a non-breaking space. Type a plain one in its place.'],
] as const;
const TAB_WIDTHS = [2, 4, 8];
/** Aliases of aliases grow exponentially, and an alias can hold itself. */
const MAX_ALIASED_FIELDS = 500_000;
const MAX_DEPTH = 100;

/** The text has Unix line ends. */
export function sourceText(bytes: Buffer, name: string): string {
  return decodeText(bytes, name, (message) => new ImportError(message)).replace(/\r\n?/g, '\n');
}

/** The documents of a file of YAML or JSON. */
export function parseYaml(file: InputFile, text: string, substitution?: Substitution): Field[] {
  const marked = substitution?.mark(text) ?? text;
  const asWritten = parse(marked);
  const parsed = isValid(asWritten) ? asWritten : parseWithTabs(marked);
  if (parsed === undefined) throw syntaxError(file, text, asWritten);

  const builder = new Builder(file, parsed.lines, substitution);
  const fields = parsed.documents.map((document) => builder.root(document));
  if (parsed !== asWritten) {
    const place = { file, line: text.split('\n').findIndex((line) => /^ *\t/.test(line)) + 1 };
    fields[0].note('guess', 'YAML forbids indenting with tabs. They were read as spaces.', undefined, place);
  }
  return fields.filter((field) => field.isSet);
}

function parse(text: string): Parsed {
  const lines = new LineCounter();
  const options = { schema: 'failsafe', uniqueKeys: false, prettyErrors: false, lineCounter: lines };
  return { documents: parseAllDocuments(text, options), lines };
}

function isValid({ documents }: Parsed): boolean {
  return documents.every(({ errors }) => errors.length === 0);
}

/** Gives nothing if the file's structure depends on a width of tab that it does not show. */
function parseWithTabs(text: string): Parsed | undefined {
  const withWidth = (width: number): Parsed =>
    parse(text.replace(/^[ \t]+/gm, (indent) => indent.replaceAll('\t', ' '.repeat(width))));
  // An editor that indents with tabs leaves only what is less than one as spaces.
  const likely = TAB_WIDTHS.find((width) => !new RegExp(`^\\t* {${width}}`, 'm').test(text));
  const reading = likely === undefined ? undefined : withWidth(likely);
  if (reading !== undefined && isValid(reading)) return reading;

  const readings = TAB_WIDTHS.map(withWidth).filter(isValid);
  const structures = readings.map(({ documents }) =>
    JSON.stringify(documents.map(({ contents }) => contents)).replace(/ +/g, ' '),
  );
  return new Set(structures).size === 1 ? readings[0] : undefined;
}

function syntaxError(file: InputFile, text: string, { documents, lines }: Parsed): ImportError {
  const [{ message, pos, code }] = documents.flatMap(({ errors }) => errors);
  const { line } = lines.linePos(pos[0]);
  for (const [pattern, cause] of PASTED) {
    const index = text.split('\n').findIndex((row) => pattern.test(row));
    if (index >= 0) return new ImportError(`${file.path}:${index + 1}: this is not valid YAML. ${cause}`);
  }
  const action = text.split('\n').findIndex((row, index) => (index === line - 1 ? /\{\{/ : /^\{\{/).test(row));
  if (action >= 0) return new TemplateError({ file, line: action + 1 });
  // The parser quotes the input after a colon, and that may be a credential.
  const cause = code === 'BAD_DQ_ESCAPE' ? 'Invalid escape sequence' : message.split(': ')[0];
  return new ImportError(`${file.path}:${line}: this is not valid YAML. ${cause}. Correct it, and import again.`);
}

function tooFar({ file, line }: Place): ImportError {
  return new ImportError(`${file.path}:${line}: the aliases here expand too far. Write the values out.`);
}

/** Reports the variables of text that is worked out once, at import. */
export function noteFixedVariables(field: Field, text: Template): void {
  for (const { name, from } of variablesOf(text)) {
    if (from === 'nowhere') {
      field.supply(`${name} is not set and has no default. Correct what \`${field.key}\` became.`);
    } else {
      field.guess(`\`${field.key}\` was worked out from ${name}, and no longer follows it.`);
    }
  }
}

/** Turns the documents of a file into fields, with aliases and merges written out. */
class Builder {
  private aliasedFields = 0;
  private readonly targets = new Map<Alias, Node | undefined>();
  private readonly sizes = new Map<unknown, number>();

  public constructor(
    private readonly file: InputFile,
    private readonly lines: LineCounter,
    private readonly substitution = new Substitution({}),
  ) {}

  public root(document: Document.Parsed): Field {
    const { contents } = document;
    this.resolveAliases(document);
    const root = this.field(contents, this.placeOf(contents), 'document', 0);
    // A top-level key that only defines anchors is read wherever they are used.
    for (const entry of root.shape === 'map' ? root.entries() : []) {
      if (/^(x-|\.)/.test(entry.key)) entry.ignore();
    }
    return root;
  }

  /** In one pass, as the parser's own `resolve` searches the whole document for each alias. */
  private resolveAliases(document: Document.Parsed): void {
    const anchors = new Map<string, Node>();
    visit(document, {
      Node: (_key, node) => {
        if (!isAlias(node)) return void (node.anchor && anchors.set(node.anchor, node));
        this.targets.set(node, anchors.get(node.source));
        if ((this.aliasedFields += this.sizeOf(node)) > MAX_ALIASED_FIELDS) throw tooFar(this.placeOf(node));
      },
    });
  }

  /** How many fields a node is with its aliases written out. One that holds itself has no end. */
  private sizeOf(given: unknown): number {
    const node = isAlias(given) ? this.targets.get(given) : given;
    if (!isSeq(node) && !isMap(node)) return 1;
    if (!this.sizes.has(node)) {
      this.sizes.set(node, Infinity);
      const children: unknown[] = isMap(node) ? node.items.map(({ value }) => value) : node.items;
      this.sizes.set(
        node,
        children.reduce<number>((sum, child) => sum + this.sizeOf(child), 1),
      );
    }
    return this.sizes.get(node)!;
  }

  private placeOf(node: unknown): Place {
    return { file: this.file, line: this.lines.linePos((node as Node | null)?.range?.[0] ?? 0).line };
  }

  private field(given: unknown, place: Place, key: string, depth: number): Field {
    const fail = (problem: string): never => {
      throw new ImportError(`${this.file.path}:${place.line}: ${problem}`);
    };
    if (depth > MAX_DEPTH) throw tooFar(place);
    const node = isAlias(given)
      ? (this.targets.get(given) ?? fail('this alias has no anchor. If the value starts with "*", quote it.'))
      : given;
    if (isSeq(node)) {
      const children = node.items.map((item) => this.field(item, this.placeOf(item), key, depth + 1));
      return new Field(place, key, { kind: 'list', children });
    }
    if (isMap(node)) return new Field(place, key, { kind: 'map', children: this.entries(node.items, depth + 1) });
    return new Field(place, key, isScalar(node) ? this.scalar(node) : { kind: 'nothing' });
  }

  private scalar(node: Scalar): Content {
    const text = String(node.source ?? node.value ?? '');
    const isQuoted = node.type !== Scalar.PLAIN;
    if (!isQuoted && /^(|~|null|Null|NULL)$/.test(text)) return { kind: 'nothing' };
    return { kind: 'scalar', template: this.substitution.split(text), isQuoted };
  }

  private entries(pairs: readonly Pair[], depth: number): Field[] {
    const merged: Field[] = [];
    const own = new Map<string, Field>();
    for (const pair of pairs) {
      const place = this.placeOf(pair.key);
      if (!isScalar(pair.key)) throw new TemplateError(place);
      const template = this.substitution.split(String(pair.key.source ?? pair.key.value));
      const key = textOf(template);
      const field = this.field(pair.value, place, key, depth);
      noteFixedVariables(field, template);
      if (key === '<<') {
        merged.push(...field.items().flatMap((map) => map.entries()));
        continue;
      }
      const earlier = own.get(key);
      if (earlier !== undefined) {
        field.guess(`\`${key}\` is also on line ${earlier.place.line}. This one, the later, was used.`);
      }
      own.set(key, field);
    }
    const inherited = new Map<string, Field>();
    for (const field of merged) if (!own.has(field.key) && !inherited.has(field.key)) inherited.set(field.key, field);
    return [...inherited.values(), ...own.values()];
  }
}
