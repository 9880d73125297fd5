import { Construct } from 'constructs';
import { clusterOf } from '../../core/cluster';
import { ProxyTiming } from '../../core/routes/function-backend';

/** Any proxy goes on sending calls to a stopping pod for a few seconds. */
const DEFAULT_DRAIN_SECONDS = 5;

/** How long a pod bears with its callers: as its cluster says, or else as the slowest proxy in front of it needs. */
export class ConnectionTiming {
  private readonly proxies = new Set<ProxyTiming>();

  constructor(private readonly scope: Construct) {}

  public get drainSeconds(): number {
    return clusterOf(this.scope).drainDelay?.toSeconds() ?? this.longest('drainSeconds') ?? DEFAULT_DRAIN_SECONDS;
  }

  /** Left to the runtime when not set. */
  public get idleSeconds(): number | undefined {
    return clusterOf(this.scope).idleTimeout?.toSeconds() ?? this.longest('idleSeconds');
  }

  public get switchesSlowly(): boolean {
    return [...this.proxies].some(({ switchesSlowly }) => switchesSlowly);
  }

  public expectProxy(timing: ProxyTiming): void {
    this.proxies.add(timing);
  }

  private longest(key: 'drainSeconds' | 'idleSeconds'): number | undefined {
    const needed = [...this.proxies].flatMap((timing) => timing[key] ?? []);
    return needed.length > 0 ? Math.max(...needed) : undefined;
  }
}
