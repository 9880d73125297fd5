import { Construct } from 'constructs';
import { Endpoint } from '../../contract/topology';
import { Callee } from '../../contract/workflow';
import { turnTimeoutMs } from '../../contract/workflow-turn';
import { compareText } from '../../rules/text';
import { Checker } from '../core/checks/checker';
import { serviceUrl } from '../core/cluster';
import { DeliveryPolicy, resolveDelivery } from '../core/events/delivery';
import { hashOf } from '../core/objects/names';
import { namespaceOf } from '../core/objects/references';
import { ITarget, ObjectReference } from '../core/target';
import { bindAddress, BoundAddress } from '../jetstream/address';
import { JetStreamBackend } from '../jetstream/backend';
import { purposeOf } from '../jetstream/queue-names';

/** The queues through which a dispatcher gives one workflow its turns, and makes its calls. A run does its own retries. */
export class WorkflowQueues {
  private readonly byAlias = new Map<string, Callee>();
  private readonly added = new Set<string>();

  constructor(
    private readonly scope: Construct,
    private readonly backend: JetStreamBackend,
    private readonly name: string,
  ) {}

  /** In an order that does not depend on that of the grants. */
  public get invokes(): Record<string, Callee> | undefined {
    const sorted = [...this.byAlias].sort(([a], [b]) => compareText(a, b));
    return sorted.length > 0 ? Object.fromEntries(sorted) : undefined;
  }

  /**
   * Gives the queue's name.
   *
   * @param stepSeconds The longest that one step takes, with any wait for a pod to start.
   */
  public addTurns(description: string, stepSeconds: number, maxConcurrency: number | undefined): string {
    const { scope, name } = this;
    const namespace = namespaceOf(scope);
    const endpoint: Endpoint = { kind: 'Service', name, namespace };
    const url = serviceUrl(scope, name, namespace);
    const address = { kind: 'url', url, timeoutMs: turnTimeoutMs(stepSeconds * 1000), isService: true } as const;
    return this.add('turns', { description, endpoint, address }, { orderBy: 'subject', maxConcurrency });
  }

  public addChild(alias: string, workflow: string): void {
    this.byAlias.set(alias, { workflow });
  }

  /** The queue is named after the callee, so a call that waits outlasts a change of its alias. */
  public addCall(alias: string, callee: ITarget, { kind, name, namespace }: ObjectReference): void {
    const { scope } = this;
    const home = namespace === namespaceOf(scope) ? [] : [hashOf(String(namespace), 6)];
    const suffix = [kind === 'Service' ? 'call' : 'job', name, ...home].join('-');
    if (!this.added.has(suffix)) {
      const target = bindAddress(
        this.backend.dispatcher,
        { scope, name: this.name, prop: 'grantInvoke()', suffix },
        callee,
      );
      if (target === undefined) return;
      this.add(suffix, target);
    }
    this.byAlias.set(alias, { queue: this.nameOf(suffix) });
  }

  private add(suffix: string, target: BoundAddress, options: Partial<DeliveryPolicy> = {}): string {
    const name = this.nameOf(suffix);
    const policy = { ...resolveDelivery(new Checker(this.scope), { retries: 0 }), ...options };
    // No other queue has its purpose, so none inherits its events.
    this.backend.addQueue(this.scope, { name, purpose: purposeOf('workflow', name), target }, policy);
    this.added.add(suffix);
    return name;
  }

  private nameOf(suffix: string): string {
    return this.backend.queueName(this.scope, `${this.name}/${suffix}`);
  }
}
