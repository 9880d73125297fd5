import { LambdaConfig } from '../../contract/lambda';
import { Checker } from '../core/checks/checker';

/**
 * The shape of the event that an HTTP trigger gives a Lambda handler.
 */
export enum PayloadFormat {
  /**
   * That of API Gateway's REST APIs.
   */
  V1 = '1.0',

  /**
   * That of API Gateway's HTTP APIs, and of function URLs.
   */
  V2 = '2.0',
}

/**
 * Options for a function with `HandlerStyle.LAMBDA`.
 */
export interface LambdaOptions {
  /**
   * The most processes in one pod, from 1 to 1,000. Each runs one call at a time, and further calls wait.
   *
   * @default - as many as fit the memory limit, up to 8
   */
  readonly processes?: number;

  /**
   * The shape of the event that HTTP triggers give the handler.
   *
   * @default PayloadFormat.V2
   */
  readonly payloadFormat?: PayloadFormat;
}

const DEFAULT_PROCESSES = 8;

export function toLambdaConfig(check: Checker, { processes, payloadFormat }: LambdaOptions = {}): LambdaConfig {
  return {
    processes: check.integer('lambda.processes', processes, { min: 1, max: 1000 }) ?? DEFAULT_PROCESSES,
    fitsMemory: processes === undefined || undefined,
    payloadFormatVersion: check.oneOf('lambda.payloadFormat', payloadFormat, PayloadFormat, 'PayloadFormat'),
  };
}
