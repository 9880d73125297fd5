import { Size } from 'cdk8s';
import { RecordingConfig } from '../../contract/runtime-config';
import { Checker, show } from '../core/checks/checker';
import { unlessEmpty } from '../core/objects/metadata';

/**
 * Which calls a function writes to its log, and how much of each.
 */
export interface RecordingOptions {
  /**
   * The percentage of calls to record. Above 0, and at most 100.
   *
   * @default 100
   */
  readonly samplePercent?: number;

  /**
   * How much of each request and response body to keep. At most 1 MiB.
   *
   * A request whose body was cut cannot be replayed exactly.
   *
   * @default Size.kibibytes(16)
   */
  readonly maxBodySize?: Size;

  /**
   * The names of more headers, parameters and fields of a body whose values are redacted. Case does not matter.
   *
   * @default - only names that suggest a credential, such as `authorization`, `cookie`, `x-api-key` and `access_token`
   */
  readonly redact?: string[];
}

const DEFAULT_BODY_BYTES = 16 * 1024;
/** The kubelet starts a new log file at 10 MiB, and serves only the newest. */
const MAX_BODY_BYTES = 1024 * 1024;

export function toRecordingConfig(
  check: Checker,
  { samplePercent = 100, maxBodySize, redact = [] }: RecordingOptions,
): RecordingConfig {
  if (typeof samplePercent !== 'number' || !(samplePercent > 0 && samplePercent <= 100)) {
    check.fail(
      `\`recording.samplePercent\` is ${show(samplePercent)}, but must be above 0 and at most 100. To record nothing, remove \`recording\`.`,
    );
  }
  const maxBodyBytes = check.bytes('recording.maxBodySize', maxBodySize) ?? DEFAULT_BODY_BYTES;
  if (maxBodyBytes > MAX_BODY_BYTES) {
    check.fail(
      `\`recording.maxBodySize\` is ${maxBodyBytes} bytes, but must be at most 1 MiB, as a pod's log keeps only about 10 MiB.`,
    );
  }
  const names = redact.filter((name) =>
    check.matches('recording.redact', name, /^[^\s*:=&]+$/, 'the whole name of one header, parameter or field'),
  );
  return { samplePercent, maxBodyBytes, redact: unlessEmpty(names.map((name) => name.toLowerCase())) };
}
