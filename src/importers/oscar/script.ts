import { basename } from 'node:path';
import { OBJECT_VARIABLES } from '../../contract/object-job';
import { survivesYaml } from '../../rules/yaml';
import { Field } from '../input/field';
import { readText } from '../input/tree';
import { FunctionModel } from '../model';
import { Project } from '../project';
import { SourceFiles } from '../source/files';
import { copyFiles } from '../source/handler';

const PLACEHOLDER = `# TODO(supply): replace this placeholder.
echo 'The script of this function was not imported.' >&2
exit 1
`;
/** Left unset, `rm -r "$TMP_OUTPUT_DIR"/*` would start at the root, and reach the service's volume. */
const WORK_FOLDERS = { TMP_INPUT_DIR: '/tmp/input', TMP_OUTPUT_DIR: '/tmp/output' };
const SUPERVISOR_VARIABLES = /\b(INPUT_FILE_PATH|STORAGE_OBJECT_KEY|EVENT(_TIME)?|OSCAR_SERVICE_\w+)\b/g;
/** A shell has no runtime to unpack more. */
const MAX_SCRIPT_BYTES = 90_000;

/**
 * Copies a service's script into the project, or puts a placeholder there.
 *
 * @param hasObjects Whether only buckets start it, whose triggers set its folders and its file.
 */
export function readScript(
  project: Project,
  fn: FunctionModel,
  field: Field,
  hasObjects: boolean = false,
): { path: string; shell: string } {
  // OSCAR's API gives a service back with the script itself in this field.
  const inline = field.peek()?.includes('\n') ? field.text() : undefined;
  const source = inline === undefined ? project.tree.locate(field, 'file', 'code') : undefined;
  const given = basename(field.peek() ?? '');
  const name = inline === undefined && /^\w[\w-]*\.sh$/.test(given) ? given : 'script.sh';
  const text = inline ?? (source === undefined ? '' : readText(source));

  const files = new SourceFiles();
  const isUsable = text.trim() !== '' && Buffer.byteLength(text) <= MAX_SCRIPT_BYTES && survivesYaml(text.trimStart());
  // A file that is no script may be named like one of credentials.
  const isAllowed =
    source === undefined || new SourceFiles().add(basename(source), Buffer.from(text)).contents.size > 0;
  if (isUsable && isAllowed) files.add(name, Buffer.from(text.trimStart()));
  const isMissing = !files.contents.has(name);
  if (isMissing) files.add(name, Buffer.from(PLACEHOLDER));

  const origin = field.or(fn.origin);
  const path = `${copyFiles(project, fn.name, files, origin)}/${name}`;
  for (const [variable, folder] of Object.entries(WORK_FOLDERS)) {
    if (isMissing || hasObjects || !text.includes(variable)) continue;
    fn.env.set(variable, { kind: 'text', text: [folder] });
    fn.mounts.set(folder, { kind: 'emptyDir' });
  }
  const set: readonly string[] = hasObjects ? OBJECT_VARIABLES : [];
  const variables = [...new Set(text.match(SUPERVISOR_VARIABLES))].filter((variable) => !set.includes(variable));
  if (isMissing) {
    const problem =
      (inline ?? source) === undefined ? project.tree.absence(field) : 'is empty, too large or no plain script';
    origin.supply(`The script ${problem}. Put it in place of ${path}, which is a placeholder.`, 'code');
  } else if (variables.length > 0) {
    const hint = fn.isJob ? ' Its event is in the file $K_EVENT_PATH/event.' : '';
    origin.supply(`The script reads ${variables.join(', ')}, which OSCAR set and nothing here does.${hint}`, 'code');
  }
  if (fn.isJob && !isMissing) {
    origin.guess(
      'The job fails at the first command that fails, where OSCAR went on. Add `|| true` to any that may fail.',
      'code',
    );
  }
  return { path, shell: !isMissing && /^#!.*\bbash\b/.test(text) ? 'bash' : 'sh' };
}
