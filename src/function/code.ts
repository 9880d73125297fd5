/**
 * Options for `Code.fromAsset`.
 */
export interface AssetOptions {
  /**
   * For a folder: the file with the handler, relative to the folder.
   *
   * @default - the folder's `index`, `handler` or `main` file, or what is usual for a `handlerStyle`
   */
  readonly entry?: string;

  /**
   * More of a folder to leave out, as `.gitignore` patterns. One that starts with `!` ships a file that would be left out or refused.
   *
   * @default - hidden files, `*.env`, key stores, `node_modules`, virtual environments, caches, lock files and tests
   */
  readonly exclude?: string[];

  /**
   * For Node: packages that the image provides, and that are therefore not bundled.
   *
   * @default - every import is bundled
   */
  readonly external?: string[];

  /**
   * For Python: a file of pinned, pure-Python packages to ship with the code, relative to where the app runs.
   *
   * @default - a folder's `requirements.txt`, unless it is excluded
   */
  readonly requirements?: string;
}

/**
 * Options for `Code.fromImage`.
 */
export interface ImageOptions {
  /**
   * The port that the image serves HTTP on. For a `Function` only.
   *
   * @default 8080
   */
  readonly port?: number;

  /**
   * A path that answers GET with 2xx while the image is healthy. For a `Function` only.
   *
   * @default - healthy while the port takes connections
   */
  readonly healthPath?: string;

  /**
   * The program to run, and its first arguments.
   *
   * @default - the image's entry point
   */
  readonly command?: string[];

  /**
   * The program's arguments.
   *
   * @default - the image's own
   */
  readonly args?: string[];
}

export type SourceCode =
  | { readonly kind: 'inline'; readonly text: string }
  | { readonly kind: 'asset'; readonly path: string; readonly options: AssetOptions };

export type CodeOrigin =
  SourceCode | { readonly kind: 'image'; readonly image: string; readonly options: ImageOptions };

/**
 * What a function runs.
 */
export class Code {
  /**
   * JavaScript (CommonJS or ESM), Python or shell source, shipped as it is written.
   */
  public static fromInline(source: string): Code {
    return new Code({ kind: 'inline', text: source });
  }

  /**
   * A file or folder, relative to where the app runs. TypeScript and JavaScript are bundled with their npm packages.
   */
  public static fromAsset(path: string, options: AssetOptions = {}): Code {
    return new Code({ kind: 'asset', path, options });
  }

  /**
   * An image that serves HTTP itself or, for a `JobFunction`, runs to completion. It needs no `runtime`.
   */
  public static fromImage(image: string, options: ImageOptions = {}): Code {
    return new Code({ kind: 'image', image, options });
  }

  private constructor(private readonly origin: CodeOrigin) {}

  /** @internal */
  public _origin(): CodeOrigin {
    return this.origin;
  }
}
