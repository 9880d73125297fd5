import { existsSync, lstatSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { fission } from './fission';
import { isFnProject, knativeFunc } from './func';
import { ImportError, TemplateError } from './import-error';
import { Field, Place } from './input/field';
import { groupOf, kindOf, unlist } from './input/resource';
import { readBytes, Tree } from './input/tree';
import { Environment, Substitution } from './input/variables';
import { parseYaml, sourceText } from './input/yaml';
import { jsFunction } from './jsfunction';
import { kubeless } from './kubeless';
import { isStack, openFaas } from './openfaas';
import { oscar } from './oscar';
import { Format } from './project';
import { listFolder } from './source/files';
import { addTo } from '../rules/grouping';
import { textOrNothing } from '../rules/text';

export interface Input {
  readonly tree: Tree;
  readonly documents: ReadonlyMap<Format, readonly Field[]>;
  /** Kubernetes objects of other kinds in the same files, and files that were passed over. */
  readonly others: readonly Field[];
}

const FORMATS = [oscar, openFaas, fission, kubeless, jsFunction, knativeFunc];
const EXPECTED =
  'an OpenFaaS stack, Fission specs, Kubeless or JSFunction resources, an OSCAR FDL file or a Knative func.yaml';
const SKIPPED_FOLDERS = /^(\.(?!specs$).*|node_modules|vendor)$/;
const TEMPLATE_ADVICE =
  'This file looks like a template, and was left out. Render it, as with `helm template`, and import again.';
const MAX_FILE_BYTES = 16 * 1024 * 1024;

/** Reads a file, or each file below a folder that is in one of the formats. */
export function discover(path: string, environment: Environment): Input {
  if (!existsSync(path)) throw new ImportError(`${path} does not exist. Name a file or folder with ${EXPECTED}.`);
  const isFolder = statSync(path).isDirectory();
  if (!isFolder && !(statSync(path).isFile() && statSync(path).size <= MAX_FILE_BYTES)) {
    throw new ImportError(`${path} is not a file of at most 16 MiB. Name a file or folder with ${EXPECTED}.`);
  }
  const tree = new Tree(isFolder ? path : dirname(path));
  const documents = new Map<Format, Field[]>();
  const others: Field[] = [];
  const strangers: Field[] = [];
  const templates: TemplateError[] = [];
  const passOver = (file: string, reason: string): void =>
    void others.push(leftOut({ file: tree.fileAt(file), line: 1 }, `This file was left out, as ${reason}`));

  for (const file of isFolder ? filesBelow(tree, path) : [path]) {
    const obstacle = isFolder ? obstacleTo(tree, file) : undefined;
    if (obstacle !== undefined) {
      passOver(file, obstacle);
      continue;
    }
    const bytes = readBytes(file);
    if (isFolder && textOrNothing(bytes) === undefined && !isSurelyOurs(file, bytes.toString())) {
      passOver(file, 'it is not UTF-8. If it defines functions, save it as UTF-8.');
      continue;
    }
    const text = sourceText(bytes, file);
    if (isFolder && !FORMATS.some(({ signature }) => signature.test(text))) continue;
    let fields: readonly Field[];
    try {
      fields = readDocuments(tree, file, text, environment);
    } catch (error) {
      // A Helm chart beside the definitions must not keep them from being imported.
      if (isFolder && error instanceof ImportError && !isSurelyOurs(file, text)) {
        passOver(file, 'it is not valid YAML. If it defines functions, import it alone to see why.');
      } else if (error instanceof TemplateError) {
        templates.push(error);
      } else {
        throw error;
      }
      continue;
    }
    const formats = fields.map((field) => FORMATS.find((format) => format.recognises(field)));
    const isImported = formats.some(Boolean);
    const mistaken = isImported ? undefined : fields.map(describeRival).find(Boolean);
    if (isImported) tree.imported.add(realpathSync(file));
    if (mistaken !== undefined) passOver(file, `it is ${mistaken}.`);
    fields.forEach((field, index) => {
      const format = formats[index];
      if (format !== undefined) addTo(documents, format, field);
      else (isImported ? others : strangers).push(field);
    });
  }
  if (documents.size > 0) {
    return { tree, documents, others: [...others, ...templates.map(({ place }) => leftOut(place, TEMPLATE_ADVICE))] };
  }
  if (templates.length > 0) throw templates[0];

  const kind = strangers.map(describe).find(Boolean);
  const found = isFolder
    ? `has no file to import${kind ? `, only ${kind}` : ''}`
    : kind
      ? `is ${kind}`
      : 'is of no kind that can be imported';
  throw new ImportError(`${path} ${found}. Name ${EXPECTED}.`);
}

function leftOut(place: Place, message: string): Field {
  const document = new Field(place, 'document', { kind: 'nothing' });
  document.supply(message);
  return document;
}

function obstacleTo(tree: Tree, path: string): string | undefined {
  if (tree.kindAt(path) !== 'file') {
    return 'it is no plain file inside the imported folder. Copy it in, and import again.';
  }
  return statSync(path).size > MAX_FILE_BYTES ? 'it is over 16 MiB. If it defines functions, split it.' : undefined;
}

function readDocuments(tree: Tree, path: string, text: string, environment: Environment): readonly Field[] {
  const file = tree.fileAt(path);
  // Only a stack has variables. In the code of a Kubeless function, `${name}` is JavaScript.
  if (
    /^\s*["']?functions["']?\s*:/im.test(text) &&
    !/^\s*["']?apiVersion/im.test(text) &&
    !oscar.signature.test(text)
  ) {
    const substituted = parseYaml(file, text, new Substitution(environment));
    if (substituted.some(isStack)) return substituted;
  }
  return parseYaml(file, text).flatMap(unlist);
}

/** Another file may only have a line in common with a format, so a mistake in it must not stop the import. */
function isSurelyOurs(path: string, text: string): boolean {
  return (
    /^(stack|func)\./.test(basename(path)) ||
    /^["']?(functions|specVersion)|(fission|kubeless)\.io\/|faas\.redhat/m.test(text)
  );
}

/** A stack.yml comes before its variants, as the first definition of a function is the one that is kept. */
function filesBelow(tree: Tree, folder: string): string[] {
  const paths = listFolder(folder).map((name) => join(folder, name));
  const files = paths.filter((path) => /\.(ya?ml|json)$/i.test(path) && tree.kindAt(path) !== 'folder');
  const isMain = (path: string): number => Number(/^stack\.ya?ml$/.test(basename(path)));
  const folders = paths.filter((path) => !SKIPPED_FOLDERS.test(basename(path)) && lstatSync(path).isDirectory());
  return [...files.sort((a, b) => isMain(b) - isMain(a)), ...folders.flatMap((inner) => filesBelow(tree, inner))];
}

/** Names the kinds of file that define functions for a platform that cannot be imported. */
function describeRival(document: Field): string | undefined {
  if (isFnProject(document)) return "a func.yaml of the Fn Project or Oracle Functions, which is not Knative's";
  return document.has('service') && document.has('provider') ? 'a file of the Serverless Framework' : undefined;
}

/** Names the kinds of file that are mistaken for ours. */
function describe(document: Field): string | undefined {
  const rival = describeRival(document);
  if (rival !== undefined) return rival;
  if (document.has('services')) return 'a Docker Compose or Swarm file';
  if (document.has('Resources')) return 'a CloudFormation template';
  if (document.has('environment')) return 'an environment file, which is read through the stack that names it';
  const [group, kind] = [groupOf(document), kindOf(document)];
  return group && kind && /^\w+$/.test(kind)
    ? `a Kubernetes ${kind}, which \`cdk8s-fn apply -f\` takes as it is`
    : undefined;
}
