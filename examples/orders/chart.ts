import { Chart, ChartProps } from 'cdk8s';
import { Channel, Cluster, Code, Eventing, Function, Runtime, Scaling, Source, Trigger } from 'cdk8s-fn';
import { Construct } from 'constructs';

export class OrdersChart extends Chart {
  constructor(scope: Construct, id: string, props?: ChartProps) {
    super(scope, id, props);
    Cluster.configure(this, { eventing: Eventing.jetStream(), functionDefaults: { runtime: Runtime.NODE_24 } });
    const code = (name: string): Code => Code.fromAsset(`${__dirname}/functions/${name}.ts`);

    const checkout = new Function(this, 'checkout', {
      code: code('checkout'),
      scaling: Scaling.autoscaled({ min: 2, max: 20, cpuPercent: 70 }),
    });
    const invoice = new Function(this, 'invoice', { code: code('invoice'), replyType: 'invoice.issued' });
    const notify = new Function(this, 'notify', { code: code('notify') });
    const alert = new Function(this, 'alert', { code: code('alert') });

    const orders = new Channel(this, 'orders');
    orders.grantPublish(checkout, { types: ['order.created'] });

    new Trigger(this, 'api', {
      source: Source.http({ host: 'shop.localhost', path: '/checkout', methods: ['POST'] }),
      target: checkout,
    });
    new Trigger(this, 'on-order', {
      source: Source.channel(orders),
      target: invoice,
      replyTo: notify,
      delivery: { retries: 5, deadLetter: alert },
    });
  }
}
