import { PodExtras } from './pod';
import { POSIX_SHELL } from './shell-command';
import { RuntimeEnv } from '../../../contract/runtime-config';
import { escapeCommandLine } from '../../core/objects/flux';

const { EVENT, EVENT_ID } = RuntimeEnv;

/** The twin of `scheduledEvent` in the Node runtime. The pod's own variables cannot hold what only its name says. */
const SET_TIME = [
  'fn_at=$(date +%s)',
  `case $${EVENT_ID} in *-2[89]${'[0-9]'.repeat(6)}|*-[3-9]${'[0-9]'.repeat(7)})`,
  `  fn_due=$((\${${EVENT_ID}##*-} * 60)); [ $fn_due -gt $((fn_at + 86400)) ] || fn_at=$fn_due;;`,
  'esac',
  `export ${EVENT}_TIME="$(date -u -d "@$fn_at" +%Y-%m-%dT%H:%M:%S.000Z)"`,
  `[ -z "$${EVENT}_TIME" ] || ${EVENT}="{\\"time\\":\\"$${EVENT}_TIME\\",\${${EVENT}#?}"`,
  'exec "$@"',
].join('\n');

/**
 * Gives a script the time for which its run was scheduled.
 * @param command The container's, escaped already.
 */
export function withScheduledTime(extras: PodExtras, command: readonly string[]): PodExtras {
  const [shell] = command;
  if (!POSIX_SHELL.test(shell)) return extras;
  const { words, env } = escapeCommandLine(['sh', '-c', SET_TIME]);
  return {
    ...extras,
    env: [...(extras.env ?? []), ...env],
    container: { command: [shell, ...words.slice(1), shell, ...command] },
  };
}
