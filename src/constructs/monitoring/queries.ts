/** Writes PromQL over the series of the pods that one `Monitoring` covers. */
export class Queries {
  /** @param matchers Select those series, as in `job="cdk8s-fn",namespace="shop"`. */
  constructor(public readonly matchers: string) {}

  /** @param name What follows `cdk8s_fn_`. */
  public metric(name: string, more?: string): string {
    return `cdk8s_fn_${name}{${more === undefined ? this.matchers : `${this.matchers},${more}`}}`;
  }

  public get up(): string {
    return `up{${this.matchers}}`;
  }

  /**
   * What a counter has gained in five minutes. `increase` alone misses the first value of a new series, which may be all
   * the errors of a pod that woke for one call.
   */
  public gain(name: string, more?: string): string {
    const series = this.metric(name, more);
    return `(last_over_time(${series}[5m]) unless last_over_time(${series}[1h] offset 5m)) or increase(${series}[5m])`;
  }

  /** From 0 to 1, for each function that was called in the last five minutes. */
  public get errorShare(): string {
    const calls = (more?: string): string => `sum by (namespace, function) (${this.gain('calls_total', more)})`;
    return `${calls('code=~"5.."')} / (${calls()} > 0)`;
  }

  public get restarts(): string {
    return `sum by (namespace, workload) (changes(${this.metric('start_time_seconds')}[15m]))`;
  }

  /** Every pod of a dispatcher reports the same gauges. */
  public ofDispatcher(name: string, by: string, more?: string): string {
    return `max by (namespace, ${by}) (${this.metric(name, more)})`;
  }

  public get storeShare(): string {
    return `max by (namespace, workload) (${this.metric('store_used_bytes')} / ${this.metric('store_limit_bytes')})`;
  }
}
