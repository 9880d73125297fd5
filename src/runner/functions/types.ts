export interface LogLine {
  /** When the node received it, in ISO 8601 with nine decimals, so that times sort as text. */
  readonly time: string;
  readonly pod: string;
  /** Without its line break. */
  readonly text: string;
}
