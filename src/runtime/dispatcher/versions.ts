import { readConfig } from './read-config';
import type { Link } from './store/link';
import { type Routing, ROUTING_KEY, routingName } from '../../contract/dispatcher';
import { versionsToRouteBy } from '../../engine/routes';
import { routingOf } from '../../rules/queues';
import { watchKube } from '../shared/kube-api';

const ANNOUNCE_EVERY_MS = 2000;
const SILENCE_MS = 3 * ANNOUNCE_EVERY_MS;

/**
 * Learns which other versions of the app are about. A new function may publish before its dispatcher has started, so
 * the first source is the ConfigMap that each apply writes. Where the Kubernetes API cannot be reached, dispatchers
 * tell each other.
 */
export class Versions {
  private readonly own: Routing;
  private readonly ownText: string;
  private readonly subject: string;
  /** By their text. */
  private readonly running = new Map<string, { readonly routing: Routing; heardAt: number }>();
  private applied?: Routing;
  private isStopping = false;

  /** @param onChange Gets the versions to route by. */
  constructor(
    private readonly link: Link,
    private readonly onChange: (versions: readonly Routing[]) => void,
  ) {
    this.own = routingOf(link.config);
    this.ownText = JSON.stringify(this.own);
    this.subject = `${link.layout.prefix}_routing`;
    link.connection.subscribe(this.subject, {
      callback: (error, message) => void (error ?? this.hear(message.string())),
    });
    link.events.on('reconnect', () => this.announce());
    setInterval(() => this.tick(), ANNOUNCE_EVERY_MS).unref();
    this.announce();
  }

  /** Follows the ConfigMap until the server ends the watch. */
  public async watch(): Promise<void> {
    const { name, namespace } = this.link.config;
    // With no version, the API server first waits for its cache to catch up, which a quiet cluster's never does.
    const query = { resourceVersion: '0', fieldSelector: `metadata.name=${routingName(name)}` };
    const path = `/api/v1/namespaces/${namespace}/configmaps`;
    try {
      for await (const { type, object } of watchKube<{ data: Record<string, string> }>(path, query)) {
        this.apply(type === 'DELETED' ? undefined : readConfig<Routing>(object.data[ROUTING_KEY]));
      }
    } catch (error) {
      this.apply(undefined);
      throw error;
    }
  }

  /** This dispatcher delivers no more, so an event for a trigger that only it has would be left behind. */
  public stop(): void {
    this.isStopping = true;
    this.update();
  }

  private apply(routing: Routing | undefined): void {
    this.applied = routing;
    this.update();
  }

  private hear(json: string): void {
    if (json === this.ownText) return;
    const known = this.running.get(json);
    if (known) return void (known.heardAt = performance.now());
    this.running.set(json, { routing: JSON.parse(json), heardAt: performance.now() });
    this.update();
    this.announce();
  }

  /** Silent while no other version runs. */
  private tick(): void {
    // The others fall silent once this one has, and its last replies must still reach their triggers.
    if (this.isStopping) return;
    for (const [json, { heardAt }] of this.running) {
      if (performance.now() - heardAt > SILENCE_MS && this.running.delete(json)) this.update();
    }
    if (this.running.size > 0) this.announce();
  }

  private announce(): void {
    if (!this.isStopping && !this.link.connection.isClosed()) this.link.connection.publish(this.subject, this.ownText);
  }

  private update(): void {
    const others = this.applied ? [this.applied] : [...this.running.values()].map(({ routing }) => routing);
    this.onChange(versionsToRouteBy(this.own, others, this.isStopping));
  }
}
