import type { Input } from '../../engine/ports';
import type { Logger } from '../shared/handler';

/** What a connector gives its input. An input is bundled apart, so it must rely on no class or state of the connector. */
export interface InputHost {
  readonly trigger: string;
  readonly namespace: string;
  /** It hides the secrets that have been read. */
  readonly log: Logger;
  /** Where an input that is sent its records listens. With no `address`, on all of them. */
  readonly port: number;
  readonly address?: string;
  /**
   * Reads a secret of the source. Call it for each connection, so that a changed Secret needs no restart.
   *
   * @param isConfidential Whether to hide the value in logs and reports. By default it is.
   */
  secret(name: string, isConfidential?: boolean): string | undefined;
  /** What the `changes` of all stored batches have left. It waits for as long as the dispatcher is away. */
  loadState(): Promise<Map<string, Buffer>>;
}

/** What `inputs/KIND/index.ts` exports as `createInput`. */
export type CreateInput<Settings> = (settings: Settings, host: InputHost) => Input;
