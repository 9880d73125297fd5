// A connector is the pod that reads one trigger's source, and hands the records to the dispatcher.

/** What the constructs tell a connector, as JSON. */
export interface ConnectorConfig<Settings = unknown> {
  readonly trigger: string;
  /** Where the dispatcher takes this trigger's records, before a `ConnectorCall`. It may hold `NAMESPACE_PLACEHOLDER`. */
  readonly url: string;
  /** Those of its input. */
  readonly settings: Settings;
  /** For a record that names none. */
  readonly contentType?: string;
  /** For how long a stopping pod goes on, so that it can leave its Service. */
  readonly drainDelayMs?: number;
}

export const ConnectorEnv = {
  /** A `ConnectorConfig`. */
  CONFIG: 'CDK8S_FN_CONNECTOR',
  /** A folder with a file for each of the source's secrets. */
  SECRETS_DIR: 'CDK8S_FN_SECRETS_DIR',
  /** For the probes and the metrics. Default `METRICS_PORT`. */
  PROBE_PORT: 'CDK8S_FN_PROBE_PORT',
} as const;

/** The input and its client, compressed with Brotli, among the connector's own files. */
export const INPUT_FILE = 'input.cjs.br';

/** The last part of the path of a connector's POST: it stores `records`, sends a `report`, or loads its `state`. */
export type ConnectorCall = 'records' | 'report' | 'state';

/** How the reading of a source goes. */
export interface SourceState {
  /** How many records have not been read, if that is known. */
  readonly lag?: number;
  /** Why it cannot be read. */
  readonly problem?: string;
}

export interface ConnectorReport extends SourceState {
  /** Tells the connectors of one trigger apart. */
  readonly sender: string;
  /** Set in the last report of a connector that has stopped in good order. */
  readonly isLast?: boolean;
}

/** The answer to `records` when those are stored, and their changes are not. */
export const CHANGES_FAILED_STATUS = 424;

export const REPORT_EVERY_MS = 2000;

/** The source is part of it, so that a dispatcher takes nothing from a connector that reads another source. */
export function connectorPath(queue: string, source: string): string {
  return `/${queue}/${source}/`;
}
