import { ApiObject, Size } from 'cdk8s';
import { INetworkPolicyPeer, ISecret, Secret } from 'cdk8s-plus-27';
import { Construct } from 'constructs';
import { JetStreamBackend } from './backend';
import { Dispatcher } from './dispatcher';
import { ServerPasswords } from './passwords';
import { createServer, serverUrl } from './server';
import { NAMESPACE_PLACEHOLDER } from '../../contract/runtime-config';
import { NATS_URL } from '../../rules/names';
import { Checker, show } from '../core/checks/checker';
import { checkOptions } from '../core/checks/options';
import { refusePlainLogin } from '../core/checks/plaintext';
import { IJetStream } from '../core/events/event-backend';
import { resolveName } from '../core/objects/names';
import { localName, namespaceOf } from '../core/objects/references';
import { INetworkPeer } from '../function/network-peer';
import { AnyPeer } from '../function/peers';

/**
 * The options that a new and an existing `JetStream` share.
 */
export interface JetStreamOptions {
  /**
   * The name that its Kubernetes objects and streams start from. It must be a DNS-1035 label of at most 40 characters.
   *
   * A renamed `JetStream` starts with no events, so `apply` refuses that while the old one holds any.
   *
   * @default - the construct ids below the chart, in kebab case
   */
  readonly name?: string;

  /**
   * How many servers keep each event: 1 or 3. With 3, delivery continues when one server is lost.
   *
   * @default 1
   */
  readonly replicas?: number;

  /**
   * The size of each server's disk, at least 16 MiB. Events may fill 70% of it.
   *
   * For an existing server, this is the app's share of its storage.
   *
   * @default Size.gibibytes(1)
   */
  readonly size?: Size;

  /**
   * The Secret that the dispatcher signs in to NATS with.
   *
   * For a new server, its key `password` is the password of the user `cdk8s-fn`.
   *
   * For an existing server, give the keys `user` and `password`, or one of `token`, `nkey` and `creds`. For TLS, you
   * can add `ca.crt`, `tls.crt` and `tls.key`.
   *
   * @default - a random password for a new server, and no authentication for an existing one
   */
  readonly credentials?: ISecret;

  /**
   * How many dispatcher pods run, 1 or more. The dispatcher stores published events, and calls the triggers' targets.
   *
   * @default - 1, or 2 with three `replicas`
   */
  readonly dispatchers?: number;

  /**
   * The pods that may publish events besides the app's own, such as those of another app.
   *
   * @default - only the functions with `grantPublish`, and the triggers that target a channel, broker or sequence
   */
  readonly publishers?: (INetworkPeer | INetworkPolicyPeer)[];
}

/**
 * Props for `JetStream`.
 */
export interface JetStreamProps extends JetStreamOptions {
  /**
   * The StorageClass of the servers' claims. It must give a block device, not NFS.
   *
   * @default - the cluster's default class
   */
  readonly storageClass?: string;

  /**
   * The server's image. It must have `nats-server` 2.12 or later on its PATH, and BusyBox's tools, as the `-alpine` tags do.
   *
   * @default "nats:2.15-alpine"
   */
  readonly image?: string;

  /**
   * Whether each event is written to disk before its publish returns.
   *
   * With `false`, a power cut may lose the events of the last two minutes.
   *
   * @default true
   */
  readonly syncWrites?: boolean;

  /**
   * The peers that may connect to the server besides the dispatcher, such as the producer for a `Source.nats`.
   *
   * They sign in with the password in `credentials`.
   *
   * @default - nothing
   */
  readonly allowFrom?: (INetworkPeer | INetworkPolicyPeer)[];
}

/**
 * Options for `JetStream.fromUrl`.
 */
export interface ExistingJetStreamOptions extends JetStreamOptions {
  /**
   * The server's address, such as `nats://nats.infra:4222`. Separate several with commas. A `tls://` address requires
   * TLS, and `credentials` need one.
   */
  readonly url: string;

  /**
   * Whether `credentials` may go to a `nats://` address, as when a service mesh encrypts the connection.
   *
   * @default false
   */
  readonly allowPlaintext?: boolean;

  /**
   * The cluster whose streams this one takes over, as after a move. The dispatcher's error gives its id.
   *
   * The dispatchers of that cluster then stop.
   *
   * @default - the dispatcher refuses streams of the same name that another cluster uses
   */
  readonly takeOverFrom?: string;
}

/** Leaves room for the suffixes of its objects, and for the hash in the labels of a StatefulSet's pods. */
export const MAX_NAME_LENGTH = 40;
const MIN_BYTES = 16 * 1024 * 1024;
/** The rest is for the server's own files, and for what is written before a dispatcher sees that the store is full. */
const EVENTS_SHARE = 0.75;

/**
 * Keeps the events of channels, brokers and sequences on disk, with no Knative.
 *
 * It adds a NATS JetStream server, and a dispatcher that stores and delivers the events.
 *
 * @see /docs/queues.md
 * @example
 * const events = new JetStream(chart, 'events', { replicas: 3, size: Size.gibibytes(10) });
 * const uploads = new Channel(chart, 'uploads', { channelClass: ChannelClass.jetStream(events) });
 * new Trigger(chart, 'on-upload', { source: Source.channel(uploads), target: invoice });
 */
export class JetStream extends Construct implements IJetStream {
  /**
   * Uses a NATS server that you already run.
   *
   * This adds only the dispatcher, which changes no stream that it did not create.
   */
  public static fromUrl(scope: Construct, id: string, options: ExistingJetStreamOptions): IJetStream {
    return new ExistingJetStream(scope, id, options);
  }

  public readonly name: string;

  /**
   * The servers' StatefulSet, for `addJsonPatch`.
   */
  public readonly statefulSet: ApiObject;

  /**
   * The dispatcher's Deployment, for `addJsonPatch`.
   */
  public readonly dispatcher: ApiObject;

  private readonly backend: JetStreamBackend;
  private readonly passwords: ServerPasswords;
  private secret?: ISecret;

  constructor(scope: Construct, id: string, props: JetStreamProps = {}) {
    super(scope, id);
    props = checkOptions(new Checker(this), 'JetStreamProps', props);
    const settings = settingsOf(this, props);
    const passwords = (this.passwords = new ServerPasswords(this, settings));
    const servers = (): string[] => [serverUrl(this, this.name)];
    const dispatcher = new Dispatcher(this, { ...settings, servers, passwords, secretName: undefined });
    this.name = settings.name;
    const server = { ...props, ...settings, passwords, client: dispatcher.pods };
    this.statefulSet = this.node.defaultChild = createServer(this, server);
    this.secret = props.credentials;
    if (props.allowFrom?.length) new Checker(this).atSynth(() => this.checkClientsCanSignIn());
    this.dispatcher = dispatcher.deployment;
    this.backend = new JetStreamBackend(dispatcher);
  }

  public get url(): string {
    // With no namespace, the name alone is found from any pod beside it.
    return serverUrl(this, this.name).replace(new RegExp(`\\.${NAMESPACE_PLACEHOLDER}[^:]*`), '');
  }

  /**
   * The Secret whose key `password` signs in NATS clients of your own, as the user `cdk8s-fn`.
   */
  public get credentials(): ISecret {
    return (this.secret ??= Secret.fromSecretName(this, 'Credentials', this.passwords.secretName));
  }

  /** @internal */
  public _backend(): JetStreamBackend {
    return this.backend;
  }

  private checkClientsCanSignIn(): void {
    if (this.secret !== undefined) return;
    new Checker(this).fail(
      'The clients in `allowFrom` need the password of the user "cdk8s-fn". Give a client of this app the key "password" of ' +
        "this JetStream's `credentials`. For other clients, choose the password with the prop `credentials`.",
    );
  }
}

class ExistingJetStream extends Construct implements IJetStream {
  public readonly name: string;
  public readonly url: string;

  private readonly backend: JetStreamBackend;

  constructor(scope: Construct, id: string, options: ExistingJetStreamOptions) {
    super(scope, id);
    const check = new Checker(this);
    options = checkOptions(check, 'ExistingJetStreamOptions', options);
    const servers = String(options.url).split(/\s*,\s*/);
    if (String(options.url).includes('@')) {
      check.fail('`url` has a user or token in it, which would be stored in plain manifests. Put it in `credentials`.');
    } else if (!servers.every((server) => NATS_URL.test(server))) {
      check.fail(
        `\`url\` is ${show(options.url)}, but must be an address such as "nats://nats.infra:4222" or "tls://nats.example.com".`,
      );
    } else if (options.credentials !== undefined && !servers.some((server) => server.startsWith('tls:'))) {
      const cause = '`credentials` is set and `url` does not demand TLS';
      const fix = 'Write the address with "tls://"';
      refusePlainLogin(check, { servers, allowPlaintext: options.allowPlaintext, cause, fix });
    }
    const settings = settingsOf(this, options);
    const dispatcher = new Dispatcher(this, {
      ...settings,
      servers: () => servers,
      diskBytes: undefined,
      takeOverFrom: options.takeOverFrom,
    });
    this.name = settings.name;
    this.url = options.url;
    this.node.defaultChild = dispatcher.deployment;
    this.backend = new JetStreamBackend(dispatcher);
  }

  /** @internal */
  public _backend(): JetStreamBackend {
    return this.backend;
  }
}

interface Settings {
  readonly name: string;
  readonly replicas: number;
  readonly dispatchers: number;
  readonly diskBytes: number;
  readonly maxBytes: number;
  readonly secretName?: string;
  readonly publishers: readonly AnyPeer[];
}

function settingsOf(scope: Construct, options: JetStreamOptions): Settings {
  const check = new Checker(scope);
  const { replicas = 1, credentials } = options;
  if (replicas !== 1 && replicas !== 3) {
    check.fail(`\`replicas\` is ${show(replicas)}, but must be 1 or 3. Two servers would stop when either is lost.`);
  }
  const diskBytes = check.bytes('size', options.size) ?? 1024 ** 3;
  if (diskBytes < MIN_BYTES) check.fail(`\`size\` is ${diskBytes} bytes, but must be 16 MiB or more.`);
  return {
    name: resolveName(scope, options.name, MAX_NAME_LENGTH),
    replicas: replicas === 3 ? 3 : 1,
    dispatchers: check.integer('dispatchers', options.dispatchers, { min: 1 }) ?? (replicas === 3 ? 2 : 1),
    diskBytes,
    publishers: options.publishers ?? [],
    maxBytes: Math.floor(diskBytes * EVENTS_SHARE),
    secretName: credentials && localName(check, 'credentials', credentials, namespaceOf(scope)),
  };
}
