import { ChartScope } from './scope';
import { call, code, Expression, literal } from './syntax';
import { duration, list, options, strings } from './values';
import { FunctionModel, namespaceOf, Route, SecretKey, Target, Tls, TriggerModel } from '../model';
import { discardsFailures } from '../settings/delivery';

type Names = ReadonlyMap<FunctionModel, string>;

export function triggerProps(trigger: TriggerModel, scope: ChartScope, names: Names): Parameters<typeof options>[0] {
  const { target, retries } = trigger;
  return {
    source: printSource(trigger, scope),
    target: printTarget(target, scope, names),
    delivery: options({ retries, discardFailed: discardsFailures(trigger) || undefined }),
  };
}

function printSource({ name, source, target }: TriggerModel, scope: ChartScope): Expression {
  switch (source.kind) {
    case 'http':
      return call('Source.http', printRoute(source, scope));
    case 'schedule':
    case 'ping': {
      const payload = source.payload === undefined ? undefined : literal(source.payload);
      return call(`Source.${source.kind}`, literal(source.cron), options({ timeZone: source.timeZone, payload }));
    }
    case 'kafka': {
      const newGroup = [namespaceOf(target), name].filter((part) => part !== undefined).join('.');
      const { servers, topics, consumerGroup = newGroup, fromBeginning, sasl, allowPlaintext, contentType } = source;
      const access = {
        sasl: sasl && options({ user: printKey(sasl.user, scope), password: printKey(sasl.password, scope) }),
        tls: printTls(source.tls, scope),
        allowPlaintext,
      };
      const place = { bootstrapServers: servers, topics, consumerGroup, fromBeginning };
      return call('Source.kafka', options({ ...place, ...access, contentType }));
    }
    case 'nats': {
      const { url, stream, subject, contentType } = source;
      const subjects = subject ? [subject] : undefined;
      return call('Source.nats', scope.jetStream(url), options({ stream, subjects, contentType }));
    }
    case 'sqs': {
      const { queueUrl, region, credentials, serviceAccount, allowPlaintext, contentType } = source;
      const access = {
        credentials: credentials && scope.existing('secret', credentials),
        serviceAccount: serviceAccount && scope.existing('account', serviceAccount),
      };
      return call('Source.sqs', options({ queueUrl, region, ...access, allowPlaintext, contentType }));
    }
    case 'rabbitmq': {
      const { queue, allowPlaintext, contentType } = source;
      const [url, tls] = [printKey(source.url, scope), printTls(source.tls, scope)];
      return call('Source.rabbitMq', options({ url, queue, tls, allowPlaintext, contentType }));
    }
    case 'bucket': {
      const { prefix, output } = source;
      const bucket = scope.bucket(source.bucket);
      const isSame = JSON.stringify(output?.bucket) === JSON.stringify(source.bucket);
      const uploads = output && options({ ...output, bucket: isSame ? undefined : scope.bucket(output.bucket) });
      return call('Source.bucket', bucket, options({ prefix: prefix || undefined, output: uploads }));
    }
    case 'channel':
      return call('Source.channel', scope.channel(source.channel));
    case 'broker': {
      const attributes = strings(source.filter);
      return call(
        'Source.broker',
        scope.existing('broker', source.broker),
        options({ filter: attributes && call('Filter.exact', attributes) }),
      );
    }
    case 'kubernetes': {
      const resource = options({
        apiVersion: source.apiVersion,
        kind: source.objectKind,
        labels: strings(source.labels),
      });
      const namespaces = source.namespace === undefined ? undefined : [source.namespace];
      return call('Source.kubernetes', options({ resources: list([resource]), namespaces, wholeObjects: true }));
    }
  }
}

function printKey(value: SecretKey | undefined, scope: ChartScope): Expression | undefined {
  return value && options({ secret: scope.existing('secret', value.secret), key: value.key });
}

function printTls(tls: Tls | undefined, scope: ChartScope): Expression | undefined {
  if (tls === undefined) return undefined;
  const [caCert, cert, key] = [tls.caCert, tls.cert, tls.key].map((value) => printKey(value, scope));
  return options({ caCert, cert, key }) ?? code('{}');
}

function printRoute(route: Route, scope: ChartScope): Expression | undefined {
  const { host, path, exact, methods, cors, tlsSecret, ingressClass, acceptEvents } = route;
  return options({
    host,
    anyHost: host === undefined || undefined,
    path: path === '/' && !exact ? undefined : path,
    exact,
    methods,
    cors: cors && options({ ...cors, maxAgeSeconds: undefined, maxAge: duration(cors.maxAgeSeconds) }),
    tlsSecret: tlsSecret && scope.existing('secret', tlsSecret),
    ingressClass,
    annotations: strings(route.annotations),
    acceptEvents,
  });
}

function printTarget(target: Target, scope: ChartScope, names: Names): Expression {
  switch (target.kind) {
    case 'function':
      return code(names.get(target.fn)!);
    case 'split':
      return call(
        'Target.split',
        list(target.parts.map(({ fn, weight }) => options({ target: code(names.get(fn)!), weight }))),
      );
    case 'channel':
      return scope.channel(target.channel);
    case 'service':
      return call('Target.fromService', literal(target.name), options({ port: target.port }));
  }
}
