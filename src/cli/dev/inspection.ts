import { type Build, codeForDebugger } from './build';
import type { DevFlags } from './flags';
import { Inspector, type Report } from '../../local';
import { UsageError } from '../usage-error';

const DEFAULT_INSPECT_PORT = 9229;

/** The inspector that `--inspect` asks for. */
export function inspectorFor(
  { inspect: name, inspectPort, forward }: DevFlags,
  report: (report: Report) => void,
  build: () => Build,
): Inspector | undefined {
  if (name === undefined) {
    if (inspectPort !== undefined) throw new UsageError('--inspect-port needs a function. Add --inspect NAME.');
    return undefined;
  }
  if (forward?.has(name)) {
    throw new UsageError(`--forward replaces ${name}, so --inspect would have nothing to debug. Remove one of them.`);
  }
  return new Inspector({ name, report, codeOf: (node) => codeForDebugger(build(), node) });
}

/** Opens its port, and says where that is. An editor is set to one port, so no other is taken in its place. */
export async function openInspector(inspector: Inspector, { inspect, inspectPort }: DevFlags): Promise<string> {
  const port = inspectPort ?? DEFAULT_INSPECT_PORT;
  try {
    return `A debugger can attach to ${inspect} at 127.0.0.1:${await inspector.listen(port)}.`;
  } catch (error) {
    const cause = (error as NodeJS.ErrnoException).code === 'EADDRINUSE' ? 'it is in use' : (error as Error).message;
    throw new UsageError(`Cannot listen for a debugger on port ${port}: ${cause}. Choose another with --inspect-port.`);
  }
}
