import { posix } from 'node:path';
import { DATA_KEY } from '../../rules/names';
import { parseQueueUrl } from '../../rules/sqs';
import { Field } from '../input/field';
import { kindOf, Resource, toResource } from '../input/resource';
import { SecretKey, Source, Tls } from '../model';
import { commaSeparated, readKafka } from '../settings/kafka';
import { readObjectName } from '../settings/names';
import {
  keepPlaintext,
  readContentType,
  readNatsSubject,
  readRabbitMqQueue,
  readSqs,
  supplyAwsKeys,
  supplyRabbitMqUrl,
} from '../settings/queues';

export const CONNECTOR_IMAGE = /\b(kafka|sqs|rabbitmq|nats)-connector[:@]/;

/** What a connector's pod is told, by variable or by flag. */
class PodSettings {
  public readonly pod: Field;
  private readonly container: Field;

  public constructor(spec: Field) {
    this.pod = spec.get('template', 'spec');
    this.container = this.pod
      .get('containers')
      .items()
      .find((container) => CONNECTOR_IMAGE.test(container.get('image').peek() ?? ''))!;
  }

  public get kind(): string {
    return CONNECTOR_IMAGE.exec(this.container.get('image').peek()!)![1];
  }

  public variable(name: string): Field {
    return named(this.container.get('env'), 'name', name).get('value');
  }

  /** The value of a flag, which is "true" if it has none. */
  public flag(name: string): Field {
    const words = ['command', 'args'].flatMap((key) => this.container.get(key).items());
    const word = words.find((item) => new RegExp(`^--?${name}(=|$)`).test(item.peek() ?? ''));
    return word ? word.withText(/=(.*)/s.exec(word.peek()!)?.[1] ?? 'true') : this.container.get(name);
  }

  /** The key of a Secret that is mounted at the path which a flag gives. */
  public file(flag: string): SecretKey | undefined {
    const { dir, base: key } = posix.parse(this.flag(flag).peek() ?? '');
    const mount = named(this.container.get('volumeMounts'), 'mountPath', dir);
    const volume = named(this.pod.get('volumes'), 'name', mount.get('name').peek() ?? '');
    const secret = readObjectName(volume.get('secret', 'secretName'));
    return secret && DATA_KEY.test(key) ? { secret, key } : undefined;
  }

  public get tls(): Tls | undefined {
    const [caCert, cert, key] = ['ca-file', 'cert-file', 'key-file'].map((flag) => this.file(flag));
    const pair = cert && key && { cert, key };
    return (caCert ?? pair) || this.flag('tls').peek() === 'true' ? { caCert, ...pair } : undefined;
  }
}

/** The Deployment of one of OpenFaaS's connectors, as `helm template` or `kubectl get` gives it. */
export class Connector {
  public static recognises(document: Field): boolean {
    if (kindOf(document) !== 'Deployment') return false;
    const fields = document.descendants();
    const containers = document.get('spec', 'template', 'spec', 'containers').items();
    return (
      fields.some((field) => field.peek() === 'gateway_url') &&
      containers.some((container) => CONNECTOR_IMAGE.test(container.get('image').peek() ?? ''))
    );
  }

  public readonly resource: Resource;
  private readonly settings: PodSettings;

  public constructor(document: Field) {
    this.resource = toResource(document);
    this.settings = new PodSettings(this.resource.spec);
    // The rest is about a pod that is gone.
    document.ignore();
  }

  /** Whether a message goes to only one of its readers. */
  public get isQueue(): boolean {
    return this.settings.kind === 'sqs' || this.settings.kind === 'rabbitmq';
  }

  public reads(topic: string): boolean {
    const { settings } = this;
    if (settings.kind === 'sqs') {
      const url = settings.flag('queue-url').peek() ?? '';
      return topic === url || topic === parseQueueUrl(url)?.name;
    }
    if (settings.kind !== 'rabbitmq') return commaSeparated(settings.variable('topics')).includes(topic);
    // The variable is JSON: a list of objects, each with a name.
    return (settings.variable('queues').peek() ?? '').includes(`"name":${JSON.stringify(topic)}`);
  }

  /**
   * @param owner Takes the reports that are about this one trigger.
   * @param isOnlyReader Whether no other trigger comes from this connector, so that this one can have its offsets.
   */
  public sourceOf(owner: Field, topic: string, namespace: string | undefined, isOnlyReader: boolean): Source {
    const { settings } = this;
    const name = this.resource.name.peek() ?? '';
    const contentType = readContentType(settings.variable('content_type')) ?? 'text/plain';
    const topicField = owner.withText(topic);
    // A field of the connector, reported at the trigger.
    const setting = (field: Field): Field => owner.withText(field.peek() ?? '');
    switch (settings.kind) {
      case 'sqs': {
        const source = readSqs(owner, setting(settings.flag('queue-url')), settings.variable('AWS_DEFAULT_REGION'));
        const serviceAccount = readObjectName(settings.pod.get('serviceAccountName'));
        if (serviceAccount !== undefined && !settings.variable('AWS_SHARED_CREDENTIALS_FILE').isSet) {
          this.noteNamespace(owner, namespace, 'ServiceAccount');
          return { ...source, serviceAccount, contentType };
        }
        return { ...source, credentials: supplyAwsKeys(owner, name, namespace), contentType };
      }
      case 'rabbitmq': {
        const access = supplyRabbitMqUrl(setting(settings.variable('rabbitmq_url')), name, namespace);
        const { tls } = settings;
        if (tls !== undefined) this.noteNamespace(owner, namespace, 'Secrets');
        return { kind: 'rabbitmq', queue: readRabbitMqQueue(owner, topicField), ...access, tls, contentType };
      }
      case 'nats': {
        const host = settings.variable('nats_host').peek() ?? 'nats';
        const address = host.includes('.') ? host : `${host}.${this.resource.namespace ?? 'openfaas'}`;
        const server = owner.withText(`nats://${address}:${settings.variable('nats_port').peek() ?? 4222}`);
        return { ...readNatsSubject(owner, server, topicField), contentType };
      }
      default: {
        const servers = setting(settings.variable('broker_hosts').or(settings.variable('broker_host')));
        const group = isOnlyReader ? setting(settings.variable('group')) : undefined;
        const source = readKafka(owner, { servers, topic: topicField, group });
        const [user, password, tls] = [settings.file('username-file'), settings.file('password-file'), settings.tls];
        const sasl = user && password && { user, password };
        if (sasl ?? tls?.caCert ?? tls?.cert) this.noteNamespace(owner, namespace, 'Secrets');
        // A new group must not handle the whole topic again.
        const fromBeginning =
          source.consumerGroup !== undefined && settings.variable('initial_offset').peek() === 'oldest';
        const allowPlaintext = sasl && !tls ? keepPlaintext(owner) : undefined;
        return { ...source, fromBeginning: fromBeginning || undefined, sasl, tls, allowPlaintext, contentType };
      }
    }
  }

  private noteNamespace(owner: Field, namespace: string | undefined, what: string): void {
    if (namespace !== undefined && namespace === this.resource.namespace) return;
    owner.supply(
      `The ${what} of the connector ${this.resource.name.shown} must be in this chart's namespace too.`,
      'source',
    );
  }
}

/** The item of a list that has this value, or else an empty field. */
function named(list: Field, key: string, value: string): Field {
  return list.items().find((item) => item.get(key).peek() === value) ?? list.withText('');
}
