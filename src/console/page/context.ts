import { createContext } from 'preact';
import { useContext } from 'preact/hooks';
import type { AppIndex } from './app-index';
import type { Operation, RequestOf, ResultOf } from './client';
import type { Route } from './route';
import type { Session } from '../model';

export interface ActOptions<Name extends Operation> {
  /** What the button that confirms it says. */
  readonly verb: string;
  readonly destroys?: boolean;
  readonly done: (result: ResultOf<Name>) => string;
}

/** Makes a change: asks first if the server has a question, and tells how it went. Gives nothing unless it was made. */
export type Act = <Name extends Operation>(
  name: Name,
  request: RequestOf<Name>,
  options: ActOptions<Name>,
) => Promise<ResultOf<Name> | undefined>;

/** What every view has. */
export interface Surroundings {
  readonly session: Session;
  readonly app: AppIndex;
  readonly route: Route;
  readonly act: Act;
  /** How long a live view rests between two readings. */
  readonly everyMs: number;
}

export const SurroundingsContext = createContext<Surroundings | undefined>(undefined);

export function useSurroundings(): Surroundings {
  return useContext(SurroundingsContext)!;
}
