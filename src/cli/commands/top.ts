import { type Command, Option } from 'commander';
import type { FunctionTraffic, TrafficReading } from '../../runner';
import { type ReleaseFlags, namespaceCommand, parseDuration } from '../flags';
import { Invocation } from '../invocation';
import { formatTable } from '../table';

interface TopFlags extends ReleaseFlags {
  /** In milliseconds. */
  readonly interval: number;
}

const HEADINGS = ['FUNCTION', 'PODS', 'CALLS/S', 'ERRORS/S', 'MEAN', 'RUNNING', 'TOTAL CALLS', 'TOTAL ERRORS'];
const LONGEST_INTERVAL_MS = 3_600_000;

export function topCommand(): Command {
  return namespaceCommand('top', "Measure each function's calls and errors, from the metrics of its pods.")
    .addOption(
      new Option('--interval <duration>', 'how long to measure, up to 1h')
        .argParser((text) => Math.min(parseDuration(text), LONGEST_INTERVAL_MS))
        .default(5000, '5s'),
    )
    .action(Invocation.action(top));
}

async function top(invocation: Invocation, { interval }: TopFlags): Promise<number> {
  invocation.stopQuietly();
  const [cluster, where] = await invocation.openNamespace();
  for await (const reading of invocation.runner.traffic(cluster, { ...where, intervalMs: interval })) {
    if (reading.elapsedMs === 0 && reading.functions.length > 0) continue;
    for (const { problem } of reading.functions) if (problem) invocation.terminal.warning(problem);
    invocation.print(reading, () => formatReading(reading));
    break;
  }
  return 0;
}

function formatReading({ elapsedMs, functions }: TrafficReading): string {
  if (functions.length === 0) return 'There are no functions that count their calls. Check -n and --context.';
  const hasTwoNamespaces = new Set(functions.map(({ namespace }) => namespace)).size > 1;
  const rateOf = (count: number): string => ((1000 * count) / elapsedMs).toFixed(1);
  const rowOf = ({ name, namespace, pods, inFlight, recent, total }: FunctionTraffic): string[] =>
    [
      hasTwoNamespaces ? `${namespace}/${name}` : name,
      pods,
      rateOf(recent.calls),
      rateOf(recent.errors),
      recent.calls > 0 ? `${Math.round((1000 * recent.seconds) / recent.calls)} ms` : '-',
      inFlight,
      total.calls,
      total.errors,
    ].map(String);
  const busiestFirst = [...functions].sort((a, b) => b.recent.calls - a.recent.calls);
  return formatTable([HEADINGS, ...busiestFirst.map(rowOf)]);
}
