import { Checker } from '../checks/checker';
import { checkNoCredential, USE_A_VARIABLE } from '../checks/credentials';
import { checkTimeZone } from '../checks/cron';
import { toJsonText } from '../objects/text';

/**
 * The options that `Source.schedule` and `Source.ping` share.
 */
export interface TimerOptions {
  /**
   * The JSON value that the handler gets as `event.data`. At most 100 kB.
   *
   * It is stored in the manifest, so a value that looks like a credential is an error.
   *
   * @default - no data
   */
  // eslint-disable-next-line @typescript-eslint/no-explicit-any -- jsii's type for a JSON value
  readonly payload?: any;

  /**
   * The IANA time zone of the schedule, such as `Europe/Paris`.
   *
   * @default "UTC"
   */
  readonly timeZone?: string;
}

/** Linux refuses to start a program with a variable past 128 kB. */
const MAX_PAYLOAD_BYTES = 100 * 1024;

/** Always named, as the default would be the time zone of whichever controller runs the schedule. */
export function timeZoneOf(check: Checker, { timeZone = 'UTC' }: TimerOptions): string {
  return checkTimeZone(check, 'timeZone', timeZone);
}

/** The payload as JSON. */
export function payloadOf(check: Checker, { payload }: TimerOptions): string | undefined {
  if (payload === undefined) return undefined;
  let json: string;
  try {
    json = toJsonText(JSON.parse(JSON.stringify(payload, (_, value: unknown) => check.knownNow('payload', value))));
  } catch {
    check.fail(
      '`payload` cannot be written as JSON. Use plain objects, lists, strings, numbers and booleans, with no cycle.',
    );
    return undefined;
  }
  if (Buffer.byteLength(json) > MAX_PAYLOAD_BYTES) {
    check.fail(
      `\`payload\` is ${Buffer.byteLength(json)} bytes as JSON, and may be ${MAX_PAYLOAD_BYTES}. Ship the data with the function's code.`,
    );
  }
  // With its `$` escaped, a placeholder such as `${TOKEN}` would not read as one.
  checkNoCredential(check, 'payload', JSON.stringify(JSON.parse(json)), USE_A_VARIABLE);
  return json;
}
