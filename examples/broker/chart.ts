import { Chart, ChartProps, Duration } from 'cdk8s';
import { Broker, BrokerClass, Code, Filter, Function, Runtime, Source, Trigger } from 'cdk8s-fn';
import { Construct } from 'constructs';

export class PaymentsChart extends Chart {
  constructor(scope: Construct, id: string, props?: ChartProps) {
    super(scope, id, props);
    const shared = { code: Code.fromAsset(`${__dirname}/functions/payments.ts`), runtime: Runtime.NODE_24 };

    const accept = new Function(this, 'accept', { ...shared, handler: 'accept' });
    const charge = new Function(this, 'charge', { ...shared, handler: 'charge', replyType: 'payment.charged' });
    const audit = new Function(this, 'audit', { ...shared, handler: 'audit' });
    const park = new Function(this, 'park', { ...shared, handler: 'park' });

    const payments = new Broker(this, 'payments', {
      // In production, use BrokerClass.kafka() instead.
      brokerClass: BrokerClass.IN_MEMORY,
      delivery: { retries: 3, backoffDelay: Duration.millis(500), deadLetter: park },
    });
    payments.grantPublish(accept, { types: ['payment.requested'] });

    new Trigger(this, 'api', {
      source: Source.http({ host: 'pay.localhost', path: '/payments/{region}', methods: ['POST'] }),
      target: accept,
    });
    new Trigger(this, 'on-request', {
      source: Source.broker(payments, { filter: Filter.type('payment.requested') }),
      target: charge,
    });
    new Trigger(this, 'audited', {
      source: Source.broker(payments, {
        filter: Filter.any(Filter.suffix({ type: '.charged' }), Filter.exact({ region: 'eu' })),
      }),
      target: audit,
    });
  }
}
