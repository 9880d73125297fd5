import { ChildConfig } from '../../../contract/child';
import { CODE_DIR } from '../../../contract/pod-layout';
import { escapeExpansion } from '../../core/objects/text';
import { CodePackage } from '../packaging/code-package';

export const POSIX_SHELL = /(^|\/)(a|ba|da|k|z)?sh$/;
const PIPE = /(?<!\|)\|(?!\|)/;

// These lines have no `${`, `$(` or `$$`, which Flux or the kubelet would replace. `$0` is the shell, and `$1` the script.
// Their variables have a prefix, as one that the pod also sets would reach the script changed.

/** Bash alone does not pass `-e` on to a command substitution. */
const STOP_AT_FAILURE = [
  'fn_shell=$0 fn_flags=-e',
  '(shopt -s inherit_errexit) 2>/dev/null && fn_flags="-e -O inherit_errexit"',
];

/** Debian's `sh` is dash, which may lack `pipefail`. With these flags, bash runs a script as dash does. */
const FAIL_WITH_PIPELINE = [
  'if ! (set -o pipefail) 2>/dev/null; then',
  '  fn_shell=bash fn_flags="--posix -O xpg_echo -e"',
  '  command -v bash >/dev/null || { echo "$0 cannot notice a failure in a pipeline. Use an image with bash or BusyBox." >&2; exit 1; }',
  'fi',
  'fn_flags="$fn_flags -o pipefail"',
];

/** The script is a child, so that no trap of its own can turn a stop into a success. An image may choose any stop signal. */
const FAIL_IF_STOPPED = [
  `fn_stopped=; trap 'fn_stopped=1; kill -TERM $! 2>/dev/null' TERM INT QUIT HUP`,
  // Zsh splits a variable into words only here.
  `eval '"$fn_shell"' "$fn_flags" '"$1" &'`,
  'while wait $!; fn_code=$?; [ $fn_code -gt 128 ] && kill -0 $! 2>/dev/null; do :; done',
  '[ -z "$fn_stopped" ] || { echo "The job was told to stop before its script had ended." >&2; exit 143; }',
  'exit $fn_code',
];

const PRINT_SHELL = [`printf '%s\\n' "$fn_shell"`, `eval "printf '%s\\n' $fn_flags"`];

type Scripts = Pick<CodePackage, 'entry' | 'files'>;

/** The command of a script's container, which fails if any command fails, or if it is told to stop. */
export function shellCommand(shell: string, scripts: Scripts): string[] {
  const script = `${CODE_DIR}/${scripts.entry}`;
  if (!POSIX_SHELL.test(shell)) return [shell, script].map(escapeExpansion);
  const lines = [...chooseFlags(scripts), ...FAIL_IF_STOPPED];
  return [shell, '-c', lines.join('\n'), shell, script].map(escapeExpansion);
}

/** The same for a script that serves calls. Its flags are chosen once, so that a call starts only one process. */
export function shellForCalls(shell: string, scripts: Scripts): ChildConfig {
  const script = `${CODE_DIR}/${scripts.entry}`;
  if (!POSIX_SHELL.test(shell)) return { command: [shell, script] };
  return {
    command: [script],
    interpreterFrom: [shell, '-c', [...chooseFlags(scripts), ...PRINT_SHELL].join('\n'), shell],
  };
}

/** Lines that set `fn_shell` and `fn_flags`. */
function chooseFlags({ entry, files }: Scripts): string[] {
  const mayPipe = [...files].some(
    ([path, content]) => (path === entry || path.endsWith('.sh')) && PIPE.test(`${content}`),
  );
  return [...STOP_AT_FAILURE, ...(mayPipe ? FAIL_WITH_PIPELINE : [])];
}
