import { execFile } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { promisify } from 'node:util';
import { Chart } from 'cdk8s';
import { KafkaSourceOptions, Source } from '../../../src';
import { Process } from '../../nats/support/system';
import { freePort } from '../../support/free-port';
import { installed } from '../support/programs';
import { Upstream } from '../support/rig';

/** Text is sent as UTF-8. A `value` that is not set makes a tombstone. */
export interface KafkaRecord {
  readonly key?: string | number[];
  readonly value?: string | number[];
  /** In place of `value`: this many zero bytes. */
  readonly zeros?: number;
  readonly partition?: number;
  readonly headers?: Record<string, string | null>;
}

export const USER = 'reader';
export const PASSWORD = 'pa55word-of-the-reader';

const run = promisify(execFile);

function java(...args: string[]): string[] {
  const jars = join(installed('kafka/Client.class'), '..');
  const small = ['-Xmx512m', '-XX:TieredStopAtLevel=1', '-XX:+UseSerialGC'];
  // The broker looks up its own name for each SASL connection. Where no DNS answers, that stops it for seconds.
  const noDns = '-Djdk.net.hosts.file=/dev/null';
  return ['java', ...small, noDns, '-cp', `${jars}:${jars}/*`, ...args];
}

/** Apache's broker as one KRaft node, and its Java client. It has a port for plain text, for SASL and for mutual TLS. */
export class KafkaBroker {
  /** @param host Where it listens: loopback, or the address of a test cluster's node. */
  public static async start(host = '127.0.0.1'): Promise<KafkaBroker> {
    const [plain, sasl, tls, controller] = await Promise.all(Array.from({ length: 4 }, freePort));
    const broker = new KafkaBroker(host, { plain, sasl, tls, controller });
    try {
      await broker.format();
      await broker.start();
      return broker;
    } catch (error) {
      await broker.stop();
      throw error;
    }
  }

  private readonly folder = mkdtempSync(join(tmpdir(), 'cdk8s-fn-kafka-'));
  private readonly server = new Process(java('kafka.Kafka', join(this.folder, 'server.properties')));
  private readonly client: Process;
  private readonly waiting: ((line: string) => void)[] = [];
  private topics = 0;

  private constructor(
    private readonly host: string,
    private readonly ports: Record<'plain' | 'sasl' | 'tls' | 'controller', number>,
  ) {
    this.client = new Process(java('Client', this.address('plain'))).start();
    createInterface(this.client.child!.stdout!).on('line', (line) => this.waiting.shift()!(line));
  }

  /** It is the broker's and its own authority's, and the port for mutual TLS also takes it from a client. */
  public get certificate(): { cert: string; key: string } {
    const [cert, key] = ['tls.crt', 'tls.key'].map((name) => readFileSync(join(this.folder, name), 'utf8'));
    return { cert, key };
  }

  public address(port: 'plain' | 'sasl' | 'tls'): string {
    return `${this.host}:${this.ports[port]}`;
  }

  /** Runs a command of Client.java. */
  public async call(command: string, args: object = {}): Promise<any> {
    const line = await new Promise<string>((resolve) => {
      this.waiting.push(resolve);
      this.client.child!.stdin!.write(`${JSON.stringify({ command, ...args })}\n`);
    });
    const { result, error } = JSON.parse(line);
    if (error !== undefined) throw new Error(`${command}: ${error}\n${this.server.lines.join('\n')}`);
    return result;
  }

  /** A new topic, with a consumer group of the same name. */
  public async createTopic(partitions = 1): Promise<KafkaTopic> {
    const topic = `topic-${++this.topics}`;
    await this.call('createTopic', { topic, partitions });
    return new KafkaTopic(this, topic);
  }

  public async start(): Promise<void> {
    this.server.start();
    await this.call('ping');
  }

  public async kill(): Promise<void> {
    await this.server.stop();
  }

  public async stop(): Promise<void> {
    await Promise.all([this.server.stop(), this.client.stop()]);
    rmSync(this.folder, { recursive: true, force: true });
  }

  private async format(): Promise<void> {
    const { folder, host, ports } = this;
    const subject = ['-subj', '/CN=kafka', '-addext', `subjectAltName=IP:${host}`];
    const files = ['-keyout', 'tls.key', '-out', 'tls.crt'];
    await run('openssl', ['req', '-x509', '-newkey', 'rsa:2048', '-nodes', ...subject, ...files], { cwd: folder });
    writeFileSync(join(folder, 'keystore.pem'), this.certificate.key + this.certificate.cert);
    const security = 'org.apache.kafka.common.security';
    const listeners = `PLAINTEXT://${this.address('plain')},SASL_SSL://${this.address('sasl')},SSL://${this.address('tls')}`;
    const settings = {
      'process.roles': 'broker,controller',
      'node.id': 1,
      'log.dirs': join(folder, 'data'),
      listeners: `${listeners},CONTROLLER://127.0.0.1:${ports.controller}`,
      'advertised.listeners': listeners,
      'listener.security.protocol.map': 'PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,SSL:SSL,CONTROLLER:PLAINTEXT',
      'controller.listener.names': 'CONTROLLER',
      'controller.quorum.voters': `1@127.0.0.1:${ports.controller}`,
      'auto.create.topics.enable': false,
      'message.max.bytes': 8 * 1024 * 1024,
      'offsets.topic.replication.factor': 1,
      'offsets.topic.num.partitions': 1,
      'transaction.state.log.replication.factor': 1,
      'transaction.state.log.min.isr': 1,
      'transaction.state.log.num.partitions': 1,
      'group.initial.rebalance.delay.ms': 0,
      // A broker that was killed registers again once its last session has ended.
      'broker.session.timeout.ms': 4000,
      'broker.heartbeat.interval.ms': 500,
      'ssl.keystore.type': 'PEM',
      'ssl.keystore.location': join(folder, 'keystore.pem'),
      'ssl.truststore.type': 'PEM',
      'ssl.truststore.location': join(folder, 'tls.crt'),
      'listener.name.ssl.ssl.client.auth': 'required',
      'sasl.enabled.mechanisms': 'PLAIN,SCRAM-SHA-256,SCRAM-SHA-512',
      'connections.max.reauth.ms': 3000,
      'listener.name.sasl_ssl.plain.sasl.jaas.config': `${security}.plain.PlainLoginModule required user_${USER}="${PASSWORD}";`,
      'listener.name.sasl_ssl.scram-sha-256.sasl.jaas.config': `${security}.scram.ScramLoginModule required;`,
      'listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config': `${security}.scram.ScramLoginModule required;`,
    };
    const config = join(folder, 'server.properties');
    writeFileSync(
      config,
      Object.entries(settings).reduce((text, entry) => `${text}${entry.join('=')}\n`, ''),
    );
    const users = [256, 512].flatMap((bits) => ['-S', `SCRAM-SHA-${bits}=[name=${USER},password=${PASSWORD}]`]);
    const [file, ...args] = java('kafka.tools.StorageTool', 'format', '-t', 'Y2RrOHMtZm4tdGVzdHMtMQ', '-c', config);
    await run(file, [...args, ...users]);
  }
}

export class KafkaTopic {
  constructor(
    private readonly broker: KafkaBroker,
    public readonly name: string,
  ) {}

  public call(command: string, args: object = {}): Promise<any> {
    return this.broker.call(command, { topic: this.name, group: this.name, ...args });
  }

  public send(records: readonly KafkaRecord[], options: { codec?: string; transaction?: 'commit' | 'abort' } = {}) {
    return this.call('send', { records, ...options });
  }

  public options(): KafkaSourceOptions {
    return { bootstrapServers: [this.broker.address('plain')], topics: [this.name], consumerGroup: this.name };
  }

  public upstream(options: (chart: Chart) => Partial<KafkaSourceOptions> = () => ({})): Upstream {
    return {
      source: (chart) => Source.kafka({ ...this.options(), ...options(chart) }),
      send: (records) => this.send(records.map((record) => ({ key: record.key, value: JSON.stringify(record) }))),
      kill: () => this.broker.kill(),
      start: () => this.broker.start(),
    };
  }
}
