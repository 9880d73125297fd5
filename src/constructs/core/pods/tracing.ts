import { SecretValue } from 'cdk8s-plus-27';
import { credentialsIn } from '../../../rules/credentials';
import { Checker, show } from '../checks/checker';
import { checkOptions } from '../checks/options';
import { checkDataKey, localName } from '../objects/references';

/**
 * Where OpenTelemetry spans are sent, and how many.
 *
 * @see /docs/tracing.md
 */
export interface TracingOptions {
  /**
   * An OpenTelemetry collector's address for OTLP over HTTP, such as `http://otel.infra:4318`.
   */
  readonly endpoint: string;

  /**
   * The percentage of new traces to keep, from 0 to 100.
   *
   * A call that continues a trace follows that trace's sampling decision.
   *
   * @default 100
   */
  readonly samplePercent?: number;

  /**
   * A key of a Secret that holds headers for the collector, as `NAME=VALUE,NAME=VALUE` with percent-encoded values.
   *
   * Functions and the library's own pods send them. Each reads the Secret of that name in its own namespace.
   *
   * @default - none
   */
  readonly headers?: SecretValue;
}

const GRPC_PORT = '4317';

/** Gives nothing after an error. */
export function checkTracing(check: Checker, options: TracingOptions): TracingOptions | undefined {
  const { endpoint, samplePercent = 100, headers } = checkOptions(check, 'TracingOptions', options);
  const url = typeof endpoint === 'string' && URL.canParse(endpoint) ? new URL(endpoint) : undefined;
  if (url?.username || url?.password || url?.search || (url && credentialsIn(url.pathname).length > 0)) {
    check.fail(
      '`tracing.endpoint` has a user, a password, a token or a query, which would be in the manifests. ' +
        'Put credentials in a Secret, and name it in `tracing.headers`.',
    );
  } else if (url === undefined || !/^https?:$/.test(url.protocol)) {
    check.fail(`\`tracing.endpoint\` is ${show(endpoint)}, but must be an address such as "http://otel.infra:4318".`);
  } else if (url.port === GRPC_PORT) {
    check.fail(`\`tracing.endpoint\` has the port ${GRPC_PORT}, which is for gRPC. Spans go over HTTP: use 4318.`);
  } else if (typeof samplePercent !== 'number' || !(samplePercent >= 0 && samplePercent <= 100)) {
    check.fail(`\`tracing.samplePercent\` is ${show(samplePercent)}, but must be a number from 0 to 100.`);
  } else if (headers !== undefined && (typeof headers?.key !== 'string' || typeof headers.secret?.name !== 'string')) {
    // The value is not shown, as it may be the headers themselves.
    check.fail('`tracing.headers` must name a key of a Secret, as in { secret, key: "headers" }.');
  } else {
    if (headers !== undefined) {
      localName(check, 'tracing.headers.secret', headers.secret, undefined);
      checkDataKey(check, 'tracing.headers.key', headers.key);
    }
    return { endpoint: url.origin + url.pathname.replace(/\/$/, ''), samplePercent, headers };
  }
  return undefined;
}
