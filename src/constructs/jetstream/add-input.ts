import { backendOf } from './backend-of';
import { Connector, ConnectorSpec } from './connector';
import { defaultJetStream } from './default-server';
import { purposeOf } from './queue-names';
import { Attributes, InputTopology, TriggerTopology } from '../../contract/topology';
import { Checker } from '../core/checks/checker';
import { resolveDelivery } from '../core/events/delivery';
import { checkLastReply, checkReplies } from '../core/events/replies';
import { SourceConfig, SourceContext } from '../core/source';

/** A source that a connector reads. */
export interface InputSpec extends ConnectorSpec {
  /** The call that made it, such as `Source.sqs`. */
  readonly factory: string;
  /** What is read, for `graph` and `status`. */
  readonly label: string;
  /** What is read, with no credentials or tuning. While it stays the same, the trigger keeps its source's state. */
  readonly identity: unknown;
  /** Which part of it the trigger takes. It tells apart triggers that are renamed together, and may change. */
  readonly selection?: unknown;
  /** Whether a new trigger starts with no state, even if it replaces another. */
  readonly fromBeginning?: boolean;
  /** The default of `delivery.orderBy`. */
  readonly orderBy?: string;
  /** The attributes that `dev` and `TestApp` give an event that lacks them. */
  readonly sample: Attributes;
  /** More for the trigger's annotation. */
  readonly topology?: Partial<TriggerTopology>;
}

export interface AddedInput extends Pick<Connector, 'serviceAccountName' | 'url'> {
  /** What `bindSource` returns. */
  readonly config: SourceConfig;
}

/** Gives a trigger a queue on its cluster's JetStream, and a connector that fills it. */
export function addInput(trigger: SourceContext, spec: InputSpec): AddedInput {
  const { scope, name } = trigger;
  const { factory, label, sample, contentType } = spec;
  const check = new Checker(scope);
  const config = { description: factory, supportsDelivery: true, supportsReplyTo: true };
  const backend = backendOf(check, 'Eventing.jetStream()', defaultJetStream(scope));
  if (backend === undefined) return { config, serviceAccountName: '', url: '' };

  checkContentType(check, contentType);
  const policy = resolveDelivery(check, trigger.delivery);
  const kind = factory.replace('Source.', '').toLowerCase() as InputTopology['kind'];
  const source = purposeOf(kind, spec.identity);
  const wiring = backend.addInput(
    { trigger, delivery: { ...policy, orderBy: policy.orderBy ?? spec.orderBy } },
    {
      kind: 'connector',
      reads: kind,
      source,
      isPaused: spec.replicas === 0 || undefined,
      fromBeginning: spec.fromBeginning,
    },
    { source: label, input: { kind, sample }, ...spec.topology },
    spec.selection,
  );
  checkReplies(scope, wiring, { isLossless: true });
  checkLastReply(scope, wiring.reply, { isLossless: true });

  const connector = new Connector(trigger, spec, backend.connectorUrl(scope, name, source));
  backend.admitConnector(scope, connector.pods);
  return { config, serviceAccountName: connector.serviceAccountName, url: connector.url };
}

export function checkContentType(check: Checker, contentType: string | undefined): void {
  if (contentType === undefined) return;
  check.matches(
    'contentType',
    contentType,
    /^[\w.+-]+\/[\w.+-]+(;[ -~]*)?$/,
    'a media type such as "application/json"',
  );
}
