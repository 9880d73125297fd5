import { Checker, show } from '../checks/checker';
import { checkOptions } from '../checks/options';
import { credentialsIn } from '../../../rules/credentials';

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
}

const GRPC_PORT = '4317';

/** Gives nothing after an error. */
export function checkTracing(check: Checker, options: TracingOptions): TracingOptions | undefined {
  const { endpoint, samplePercent = 100 } = checkOptions(check, 'TracingOptions', options);
  const url = typeof endpoint === 'string' && URL.canParse(endpoint) ? new URL(endpoint) : undefined;
  if (url?.username || url?.password || url?.search || (url && credentialsIn(url.pathname).length > 0)) {
    check.fail(
      '`tracing.endpoint` has a user, a password, a token or a query, which would be in the manifests. ' +
        'Give credentials to a collector, or to functions in OTEL_EXPORTER_OTLP_HEADERS.',
    );
  } else if (url === undefined || !/^https?:$/.test(url.protocol)) {
    check.fail(`\`tracing.endpoint\` is ${show(endpoint)}, but must be an address such as "http://otel.infra:4318".`);
  } else if (url.port === GRPC_PORT) {
    check.fail(`\`tracing.endpoint\` has the port ${GRPC_PORT}, which is for gRPC. Spans go over HTTP: use 4318.`);
  } else if (typeof samplePercent !== 'number' || !(samplePercent >= 0 && samplePercent <= 100)) {
    check.fail(`\`tracing.samplePercent\` is ${show(samplePercent)}, but must be a number from 0 to 100.`);
  } else {
    return { endpoint: url.origin + url.pathname.replace(/\/$/, ''), samplePercent };
  }
  return undefined;
}
