import { IJetStream, JetStreamChoice } from './event-backend';

/**
 * Where events are kept, for the `Cluster` option `eventing`.
 *
 * @see /docs/events.md
 * @example
 * const staging = new Chart(app, 'staging', { namespace: 'staging' });
 * Cluster.configure(staging, { eventing: Eventing.jetStream() });
 */
export class Eventing {
  /**
   * Uses Knative Eventing, which the cluster must have.
   *
   * A channel, broker or sequence with no class gets the cluster's default. That keeps events only in memory, unless an
   * administrator changed it.
   */
  public static readonly KNATIVE = new Eventing(undefined);

  /**
   * Keeps events on disk, in streams on a NATS server. Needs only a default StorageClass.
   *
   * @param server The server to use. Without one, a chart gets a `JetStream` of its own when it first needs one. Its
   * name is the chart's id, followed by `-events`.
   * @see /docs/queues.md
   */
  public static jetStream(server?: IJetStream): Eventing {
    return new Eventing({ factory: 'Eventing.jetStream()', server });
  }

  private constructor(private readonly choice: JetStreamChoice | undefined) {}

  /** @internal */
  public _jetStream(): JetStreamChoice | undefined {
    return this.choice;
  }
}
