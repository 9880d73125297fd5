import { Chart, ChartProps, Duration } from 'cdk8s';
import { Channel, Cluster, Code, Eventing, Function, Runtime, Scaling, Source, Trigger } from 'cdk8s-fn';
import { Construct } from 'constructs';

export class LedgerChart extends Chart {
  constructor(scope: Construct, id: string, props?: ChartProps) {
    super(scope, id, props);
    Cluster.configure(this, { eventing: Eventing.jetStream(), functionDefaults: { runtime: Runtime.NODE_24 } });
    const code = (name: string): Code => Code.fromAsset(`${__dirname}/functions/${name}.ts`);

    const intake = new Function(this, 'intake', { code: code('intake') });
    const book = new Function(this, 'book', { code: code('book'), scaling: Scaling.fixed(2) });
    const accounts = new Function(this, 'accounts', { code: code('accounts'), scaling: Scaling.fixed(1) });
    accounts.grantInvoke(book);

    const entries = new Channel(this, 'entries');
    entries.grantPublish(intake, { types: ['entry.posted'] });

    new Trigger(this, 'on-entry', {
      source: Source.channel(entries),
      target: book,
      delivery: {
        orderBy: 'subject',
        batch: { maxSize: 50, maxWait: Duration.millis(100) },
        rateLimit: { events: 1000, per: Duration.seconds(1) },
        retries: 5,
        maxBackoff: Duration.seconds(1),
      },
    });

    const host = 'ledger.localhost';
    new Trigger(this, 'post', { source: Source.http({ host, path: '/entries', methods: ['POST'] }), target: intake });
    new Trigger(this, 'read', {
      source: Source.http({ host, path: '/accounts/{customer}', methods: ['GET'] }),
      target: accounts,
    });
  }
}
