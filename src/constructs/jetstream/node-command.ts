import { RUNTIME_DIR } from '../../contract/pod-layout';

/** Runs a mounted program that moves events. By default, the young generation grows to many times what those need. */
export function nodeCommand(main: string, ...flags: string[]): string[] {
  const symlinks = ['--preserve-symlinks', '--preserve-symlinks-main'];
  return ['node', '--max-semi-space-size=8', ...flags, ...symlinks, `${RUNTIME_DIR}/${main}`];
}
