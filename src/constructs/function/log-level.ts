/**
 * How severe a log line is.
 */
export enum LogLevel {
  /**
   * `context.log.debug`, `console.debug`, and Python's `logging.debug`.
   */
  DEBUG = 'debug',

  /**
   * `context.log.info`, `console.log`, and Python's `print` and `logging.info`.
   */
  INFO = 'info',

  /**
   * `context.log.warn`, `console.warn`, Python's `logging.warning`, and refused requests.
   */
  WARN = 'warn',

  /**
   * `context.log.error`, `console.error`, Python's `logging.error` and `sys.stderr`, and failed calls.
   */
  ERROR = 'error',
}
