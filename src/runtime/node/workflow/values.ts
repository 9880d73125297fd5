import { Misuse } from './errors';
import type { Json } from '../../../contract/workflow';
import { toRunValue } from '../../shared/run-value';

/** @param what Such as `The result of "charge"`. */
export function storable(value: unknown, what: string, step?: string): Json | undefined {
  try {
    return toRunValue(value);
  } catch (error) {
    throw new Misuse(`${what} cannot be stored. ${(error as Error).message}`, step);
  }
}
