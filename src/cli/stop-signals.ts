const PARENT_CHECK_MS = 250;

/** Calls `stop` on Ctrl-C and the like, and when the npm or npx that started this process is killed. */
export function onStopRequest(stop: () => void): void {
  process.on('SIGINT', stop).on('SIGTERM', stop).on('SIGHUP', stop);
  if (process.env.npm_command === undefined) return;
  // npm passes a signal to the shell in between, which dies without passing it on.
  const parent = process.ppid;
  setInterval(() => process.ppid === parent || stop(), PARENT_CHECK_MS).unref();
}
