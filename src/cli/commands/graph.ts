import { Command, Option } from 'commander';
import type { Flow } from '../../runner';
import { manifestsOfCharts } from '../charts';
import { type ReleaseFlags, collect } from '../flags';
import { Invocation } from '../invocation';
import { runLocally } from '../local-action';
import type { Terminal } from '../terminal';
import { UsageError } from '../usage-error';

interface GraphFlags extends ReleaseFlags {
  readonly chart?: readonly string[];
  readonly live?: boolean;
}

export function graphCommand(): Command {
  const ofCluster = (flags: string, description: string): Option =>
    new Option(flags, description).implies({ live: true }).conflicts(['filename', 'chart']);
  return new Command('graph')
    .description('Print the flow from sources to functions to dead letters, as a Mermaid diagram.')
    .option('-f, --filename <path>', 'a file, a folder or - to read in place of the cdk8s app (repeatable)', collect)
    .addOption(
      new Option('--chart <id>', 'draw only this chart of the app (repeatable)')
        .argParser(collect)
        .conflicts('filename'),
    )
    .optionsGroup('From a cluster:')
    .addOption(ofCluster('--live', 'draw what is in the cluster, which each option below implies'))
    .addOption(
      ofCluster('-n, --namespace <name>', "the namespace (default: that of the cdk8s app, else the context's)"),
    )
    .addOption(ofCluster('--release <name>', 'draw only what belongs to this release'))
    .addOption(ofCluster('--context <name>', 'the kubeconfig context to use'))
    .addOption(ofCluster('--kubeconfig <path>', 'the kubeconfig file to use'))
    .action(function (this: Command, flags: GraphFlags) {
      return flags.live ? Invocation.action(drawLive).call(this) : runLocally((terminal) => drawApp(terminal, flags));
    });
}

async function drawApp(terminal: Terminal, { filename, chart }: GraphFlags): Promise<number> {
  const [runner, { flowOf, readTopology }] = await Promise.all([import('../../runner'), import('../../topology')]);
  const manifests = filename
    ? await runner.readManifests(filename)
    : await runner.synthesize({ onOutput: (output) => terminal.info(output) });
  const flow = flowOf(readTopology(manifestsOfCharts(manifests, chart).map(({ object }) => object)));
  return draw(terminal, flow, 'These manifests have');
}

async function drawLive(invocation: Invocation): Promise<number> {
  const [cluster, where] = await invocation.openNamespace();
  return draw(invocation.terminal, await invocation.runner.graph(cluster, where), 'That namespace has');
}

async function draw(terminal: Terminal, flow: Flow, subject: string): Promise<number> {
  if (flow.nodes.length === 0) {
    throw new UsageError(`${subject} no function, channel, broker or trigger, so there is nothing to draw.`);
  }
  const { drawFlow } = await import('../../topology');
  terminal.result(drawFlow(flow));
  return 0;
}
