import { Command, InvalidArgumentError } from 'commander';
import type { DevFlags } from '../dev/flags';
import { collect } from '../flags';
import { runLocally } from '../local-action';

export function devCommand(): Command {
  return (
    new Command('dev')
      .description('Run the app on this machine, with no cluster, and reload it on every edit.')
      .option('-p, --port <number>', 'the loopback port, or 0 for a free one (default: 8080, if it is free)', parsePort)
      .option('--chart <id>', 'run only this chart of the app (repeatable)', collect)
      // Not --env-file, which Node takes for its own wherever it stands.
      .option('--secrets <path>', 'an env file that stands in for Secrets and ConfigMaps (default: .env)')
      .option(
        '--forward <name=url>',
        'call a server in place of a function, a Service or a host (repeatable)',
        parseForward,
      )
      .option('--inspect <name>', 'let a debugger attach to this Node function, with breakpoints in your own files')
      .option('--inspect-port <number>', "the debugger's loopback port, or 0 for a free one (default: 9229)", parsePort)
      .option('--trace', 'show each trace as a tree, in an app that has `tracing`')
      .action((flags: DevFlags) =>
        runLocally(async (terminal) => {
          const { DevSession } = await import('../dev/session');
          await new DevSession(flags, terminal).run();
          return 0;
        }),
      )
  );
}

export function parsePort(text: string): number {
  if (!/^\d{1,5}$/.test(text) || Number(text) > 65_535) throw new InvalidArgumentError('Give a port from 0 to 65535.');
  return Number(text);
}

function parseForward(text: string, earlier: ReadonlyMap<string, URL> = new Map()): Map<string, URL> {
  const [, name, url = ''] = /^([^=]+)=(https?:\/\/.+)$/.exec(text) ?? [];
  if (!URL.canParse(url)) throw new InvalidArgumentError('Give a name and a URL, as in resize=http://localhost:9000.');
  return new Map([...earlier, [name, new URL(url)]]);
}
