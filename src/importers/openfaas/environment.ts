import { basename } from 'node:path';
import { isCredential } from '../input/credentials';
import { Field } from '../input/field';
import { readText } from '../input/tree';
import { parseYaml } from '../input/yaml';
import { FunctionModel } from '../model';
import { Project } from '../project';
import { setEnvSecret, setEnvText } from '../settings/env';
import { addMount } from '../settings/mounts';
import { readObjectName } from '../settings/names';
import { parseBytes, parseSeconds, readSeconds } from '../settings/quantities';

const SECRETS_FOLDER = '/var/openfaas/secrets';

/** Sets the variables, where a later file overrides an earlier one and the stack, and reads the watchdog's among them. */
export function readEnvironment(project: Project, fn: FunctionModel, spec: Field): void {
  const variables = new Map<string, Field>();
  const override = (field: Field): void => {
    variables.get(field.key)?.ignore();
    variables.set(field.key, field);
  };
  const fprocess = spec.get('fprocess');
  if (fn.code.kind !== 'image') fprocess.drop('was left out, as the handler is called with no watchdog.', 'code');
  else if (fprocess.isSet) override(fprocess);
  spec.get('environment').entries().forEach(override);
  spec
    .get('environment_file')
    .items()
    .flatMap((item) => readFile(project, fn, item))
    .forEach(override);

  for (const [name, field] of variables) {
    const isFromFile = field.place.file !== spec.place.file;
    // People keep a file of secrets out of git, so its name says more than those of its keys.
    if (
      isFromFile &&
      /secret|credential/i.test(basename(field.place.file.name)) &&
      isCredential('secret', field.peek() ?? '')
    ) {
      setEnvSecret(fn, field, name, 'is from a file of secrets');
      continue;
    }
    setEnvText(fn, field, name);
    const value = fn.env.get(name);
    if (isFromFile && value?.kind === 'text') fn.env.set(name, { ...value, file: field.place.file.name });
  }
  readWatchdogSettings(fn, variables);
}

function readFile(project: Project, fn: FunctionModel, item: Field): readonly Field[] {
  const path = project.tree.locate(item, 'file', 'env');
  const [document] = path === undefined ? [] : parseYaml(project.tree.fileAt(path), readText(path));
  if (document?.has('environment')) {
    fn.inputs.push(document);
    return document.get('environment').entries();
  }
  const problem = path === undefined ? project.tree.absence(item) : `${item.shown} has no \`environment\``;
  item.supply(`The file ${problem}. Add its variables to \`env\`.`, 'env');
  return [];
}

/** They stay variables too, for an image's watchdog and for handlers that read them. */
function readWatchdogSettings(fn: FunctionModel, variables: ReadonlyMap<string, Field>): void {
  const textOf = (name: string): string => variables.get(name)?.peek() ?? '';
  const timeout = ['exec_timeout', 'write_timeout'].find((name) => parseSeconds(textOf(name)));
  if (timeout !== undefined) fn.timeoutSeconds = readSeconds(variables.get(timeout)!);

  const numberOf = (name: string, max: number): number | undefined =>
    /^[1-9]\d*$/.test(textOf(name)) && Number(textOf(name)) <= max ? Number(textOf(name)) : undefined;
  if (fn.code.kind === 'image') {
    fn.code = { ...fn.code, port: numberOf('port', 65_535) };
    return;
  }
  fn.maxConcurrency = numberOf('max_inflight', 1_000_000);
  const limits = ['MAX_JSON_SIZE', 'MAX_RAW_SIZE'].map((name) => parseBytes(textOf(name).toLowerCase())?.bytes ?? 0);
  fn.maxBodyBytes = Math.max(...limits) || undefined;
}

/** OpenFaaS puts every key of every Secret in one folder. A mount takes one Secret, so several become a file each. */
export function readSecrets(fn: FunctionModel, list: Field): void {
  const names = [...new Set(list.items().flatMap((item) => readObjectName(item) ?? []))];
  if (names.length === 1) return addMount(fn, list, SECRETS_FOLDER, { kind: 'secret', name: names[0] });
  for (const name of names) addMount(fn, list, `${SECRETS_FOLDER}/${name}`, { kind: 'secret', name, file: name });
  if (names.length > 0) {
    list.guess('Each Secret is taken to have one key, named as it is, which is how faas-cli creates them.', 'mounts');
  }
}
