import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { type ChannelModel, type ConfirmChannel, connect, type Options } from 'amqplib';
import { Secret } from 'cdk8s-plus-27';
import { installed } from './programs';
import type { Upstream } from './rig';
import { Source } from '../../../src';
import { listening, Process, until } from '../../nats/support/system';
import { freePort } from '../../support/free-port';

/** It has what a URL must escape, and a letter that is not ASCII. */
export const PASSWORD = 'p@ss/wörd#77';
/** The name in the client's certificate. */
const CERTIFIED_USER = 'certified';

export type Certificate = 'ca.crt' | 'client.crt' | 'client.key';

/** RabbitMQ from conda-forge, on loopback, with a port for TLS. `admin` may do anything, and `reader` only read. */
export class RabbitMq {
  public static async launch(): Promise<RabbitMq> {
    const server = new RabbitMq(await freePort(), await freePort(), await freePort(), await freePort());
    try {
      await listening(server.mapperPort);
      await server.start();
    } catch (error) {
      await server.stop();
      throw error;
    }
    return server;
  }

  private readonly folder = mkdtempSync(join(tmpdir(), 'cdk8s-fn-rabbitmq-'));
  private readonly mapper: Process;
  private readonly node: Process;
  private connection?: ChannelModel;
  /** The administrator's, which is made again at each start. */
  public channel!: ConfirmChannel;

  private constructor(
    public readonly port: number,
    public readonly tlsPort: number,
    private readonly mapperPort: number,
    nodePort: number,
  ) {
    const { folder } = this;
    const prefix = installed('rabbitmq');
    this.writeCertificates();
    this.writeSettings();
    const env = {
      PATH: `${prefix}/bin:${process.env.PATH}`,
      HOME: folder,
      ERL_EPMD_ADDRESS: '127.0.0.1',
      ERL_EPMD_PORT: String(mapperPort),
      // With it the script becomes the server, so a kill reaches that.
      RUNNING_UNDER_SYSTEMD: 'true',
      RABBITMQ_NODENAME: 'test@localhost',
      RABBITMQ_DIST_PORT: String(nodePort),
      RABBITMQ_CONFIG_FILE: join(folder, 'rabbitmq.conf'),
      RABBITMQ_ENABLED_PLUGINS_FILE: join(folder, 'plugins'),
      RABBITMQ_MNESIA_BASE: join(folder, 'data'),
      RABBITMQ_LOG_BASE: folder,
      RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS:
        '-kernel inet_dist_use_interface {127,0,0,1} +sbwt none +sbwtdcpu none +sbwtdio none',
    };
    this.mapper = new Process([`${prefix}/bin/epmd`], env).start();
    this.node = new Process([`${prefix}/lib/rabbitmq/sbin/rabbitmq-server`], env);
  }

  public url({ user = 'admin', password = PASSWORD, origin = `amqp://127.0.0.1:${this.port}` } = {}): string {
    return origin.replace('//', `//${user}:${encodeURIComponent(password)}@`);
  }

  public pem(name: Certificate): string {
    return readFileSync(join(this.folder, name), 'utf8');
  }

  public async declare(queue: string, type: string = 'quorum', more: object = {}): Promise<string> {
    await this.channel.assertQueue(queue, { durable: true, arguments: { 'x-queue-type': type, ...more } });
    return queue;
  }

  /** Resolves once the server has them for good. */
  public async send(
    queue: string,
    ...messages: Array<[body: string | Buffer, options?: Options.Publish]>
  ): Promise<void> {
    for (const [body, options] of messages) {
      this.channel.sendToQueue(queue, Buffer.from(body), { persistent: true, ...options });
    }
    await this.channel.waitForConfirms();
  }

  /** How many messages no consumer holds. */
  public async waitingIn(queue: string): Promise<number> {
    return (await this.channel.checkQueue(queue)).messageCount;
  }

  public async start(): Promise<void> {
    this.node.start();
    const open = () =>
      connect({ hostname: '127.0.0.1', port: this.port, username: 'admin', password: PASSWORD }, { noDelay: true });
    this.connection = await until(open, 150).catch(() => {
      throw new Error(`RabbitMQ did not start:\n${this.node.lines.join('\n')}`);
    });
    this.connection.on('error', () => undefined);
    this.channel = await this.connection.createConfirmChannel();
    this.channel.on('error', () => undefined);
  }

  public async kill(): Promise<void> {
    await this.node.stop();
  }

  public async stop(): Promise<void> {
    await Promise.all([this.node.stop(), this.mapper.stop()]);
    rmSync(this.folder, { recursive: true, force: true });
  }

  private writeCertificates(): void {
    const create = (name: string, subject: string, ...more: string[]) => {
      const key = `-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout ${name}.key`;
      const args = `req -x509 ${key} -out ${name}.crt -subj /CN=${subject}`.split(' ');
      execFileSync('openssl', [...args, ...more], { cwd: this.folder, stdio: 'pipe' });
    };
    const signed = '-CA ca.crt -CAkey ca.key -addext basicConstraints=CA:FALSE'.split(' ');
    create('ca', 'authority');
    create('server', 'server', ...signed, '-addext', 'subjectAltName=IP:127.0.0.1');
    create('client', CERTIFIED_USER, ...signed);
  }

  private writeSettings(): void {
    const { folder } = this;
    const rights = { admin: '.*', reader: '', [CERTIFIED_USER]: '' };
    const definitions = {
      vhosts: [{ name: '/' }],
      users: Object.keys(rights).map((name) => ({ name, password: PASSWORD, tags: [] })),
      permissions: Object.entries(rights).map(([user, change]) => ({
        user,
        vhost: '/',
        configure: change,
        write: change,
        read: user === 'admin' ? '.*' : '^(?!private)',
      })),
    };
    const settings = {
      'listeners.tcp.1': `127.0.0.1:${this.port}`,
      'listeners.ssl.1': `127.0.0.1:${this.tlsPort}`,
      'ssl_options.cacertfile': join(folder, 'ca.crt'),
      'ssl_options.certfile': join(folder, 'server.crt'),
      'ssl_options.keyfile': join(folder, 'server.key'),
      'ssl_options.verify': 'verify_peer',
      'ssl_options.fail_if_no_peer_cert': false,
      ssl_cert_login_from: 'common_name',
      'auth_mechanisms.1': 'PLAIN',
      'auth_mechanisms.2': 'EXTERNAL',
      'definitions.import_backend': 'local_filesystem',
      'definitions.local.path': join(folder, 'definitions.json'),
      'log.console': true,
      'log.console.level': 'warning',
      'log.file': false,
    };
    const lines = Object.entries(settings).map(([name, value]) => `${name} = ${value}\n`);
    writeFileSync(join(folder, 'rabbitmq.conf'), lines.join(''));
    writeFileSync(join(folder, 'definitions.json'), JSON.stringify(definitions));
    writeFileSync(join(folder, 'plugins'), '[rabbitmq_auth_mechanism_ssl].');
  }
}

/** A record's key is its routing key, and so its event's `subject`. */
export async function rabbitMqUpstream(server: RabbitMq, queue: string): Promise<Upstream> {
  await server.channel.assertExchange(queue, 'fanout', { durable: true });
  await server.channel.bindQueue(queue, queue, '');
  return {
    source: (chart) =>
      Source.rabbitMq({ url: { secret: Secret.fromSecretName(chart, 'mq', 'mq'), key: 'url' }, queue }),
    secrets: { 'mq/url': server.url() },
    async send(records) {
      const { channel } = server;
      for (const record of records) {
        const options = { persistent: true, messageId: `${record.key}:${record.seq}` };
        channel.publish(queue, record.key, Buffer.from(JSON.stringify(record)), options);
      }
      await channel.waitForConfirms();
    },
    kill: () => server.kill(),
    start: () => server.start(),
  };
}
