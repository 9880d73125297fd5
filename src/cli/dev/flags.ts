export interface DevFlags {
  readonly port?: number;
  readonly chart?: readonly string[];
  readonly secrets?: string;
  readonly trace?: boolean;
  readonly inspect?: string;
  readonly inspectPort?: number;
  readonly forward?: ReadonlyMap<string, URL>;
}
