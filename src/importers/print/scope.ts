import { call, code, environmentVariable, Expression, Identifiers, interpolation, literal, print } from './syntax';
import { options, size } from './values';
import { Template, textOf, Variable } from '../input/variables';
import { BucketModel, ChannelModel } from '../model';
import { Names, toName } from '../settings/names';

const EXISTING = {
  secret: 'Secret.fromSecretName',
  'config-map': 'ConfigMap.fromConfigMapName',
  claim: 'PersistentVolumeClaim.fromClaimName',
  account: 'ServiceAccount.fromServiceAccountName',
  broker: 'Broker.fromName',
} as const;

/** Constants that are declared once, on first use. */
export class Constants {
  public readonly lines: string[] = [];
  private readonly byKey = new Map<string, string>();

  public constructor(
    public readonly identifiers: Identifiers,
    private readonly depth: number,
  ) {}

  public declare(key: string, name: string, noun: string, value: () => Expression): string {
    let identifier = this.byKey.get(key);
    if (identifier === undefined) {
      const expression = value();
      identifier = this.identifiers.next(name, noun);
      this.byKey.set(key, identifier);
      this.lines.push(...print(expression, this.depth, `const ${identifier} = `, ';'));
    }
    return identifier;
  }
}

/** What the constructs of one chart refer to. */
export class ChartScope {
  public readonly constants: Constants;

  /** @param ids The ids of the chart's functions and triggers. */
  public constructor(
    public readonly file: Constants,
    private readonly ids: Names,
  ) {
    this.constants = new Constants(file.identifiers, 2);
  }

  /** An object that the cluster already has. */
  public existing(kind: keyof typeof EXISTING, name: string): Expression {
    return this.construct(kind, name, (id) => call(EXISTING[kind], code('this'), literal(id), literal(name)));
  }

  public channel({ name, inMemory }: ChannelModel): Expression {
    return this.construct('channel', name, (id) => {
      const props = options({ name, channelClass: inMemory ? code('ChannelClass.IN_MEMORY') : undefined });
      return call('new Channel', code('this'), literal(id), props);
    });
  }

  public bucket(bucket: BucketModel): Expression {
    const { name, endpoint, region, secret } = bucket;
    const create = (id: string): Expression => {
      const attributes = options({ name, endpoint, region, credentials: this.existing('secret', secret) });
      return call('Bucket.fromName', code('this'), literal(id), attributes);
    };
    // Two stores may each have a bucket of one name.
    return this.construct('bucket', name, create, JSON.stringify(bucket));
  }

  public jetStream(url: string): Expression {
    const create = (): Expression =>
      call('JetStream.fromUrl', code('this'), literal(this.ids.take('events')), options({ url }));
    return code(this.constants.declare(`nats/${url}`, 'events', 'server', create));
  }

  public newClaim(name: string, bytes: number): Expression {
    return this.construct('claim', name, (id) => {
      const props = options({
        metadata: options({ name }),
        storage: size(bytes),
        accessModes: code('[PersistentVolumeAccessMode.READ_WRITE_MANY]'),
      });
      return call('new PersistentVolumeClaim', code('this'), literal(id), props);
    });
  }

  public text(template: Template): Expression {
    if (template.every((part) => typeof part === 'string')) return literal(textOf(template));
    const parts = template.map((part) => (typeof part === 'string' ? part : { identifier: this.variable(part) }));
    return parts.length === 1 && typeof parts[0] !== 'string' ? code(parts[0].identifier) : interpolation(parts);
  }

  private variable({ name, fallback }: Variable): string {
    return this.file.declare(JSON.stringify([name, fallback]), name, 'value', () =>
      environmentVariable(name, fallback),
    );
  }

  private construct(kind: string, name: string, create: (id: string) => Expression, key: string = name): Expression {
    const title = name.replaceAll('-', '').endsWith(kind.replace('-', '')) ? name : `${name}-${kind}`;
    return code(
      this.constants.declare(`${kind}/${key}`, title, 'object', () => create(this.ids.take(toName(title, kind)))),
    );
  }
}
