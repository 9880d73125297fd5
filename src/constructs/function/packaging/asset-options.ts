/**
 * How code gets into the pod.
 */
export enum Packaging {
  /**
   * Uses a ConfigMap if the code fits. Uses an image if it is too large, or has packages that cannot be bundled.
   */
  AUTO = 'auto',

  /**
   * Always uses a ConfigMap. Synth fails if the code does not fit.
   */
  CONFIG_MAP = 'config-map',

  /**
   * Always uses an image, which `apply` or `publish` builds and pushes to the cluster's `imageRepository`.
   */
  IMAGE = 'image',
}

/**
 * Options for `Code.fromAsset`.
 */
export interface AssetOptions {
  /**
   * The file that exports the handler, relative to the folder. Only for a folder.
   *
   * @default - the folder's `index`, `handler` or `main` file, or what is usual for a `handlerStyle`
   */
  readonly entry?: string;

  /**
   * More files of the folder to leave out, as `.gitignore` patterns.
   *
   * A pattern that starts with `!` ships a file that would otherwise be left out or refused.
   * A file that git ignores is refused until a pattern leaves it out or ships it.
   *
   * @default - hidden files, `*.env`, key stores, `node_modules`, virtual environments, caches, lock files and tests
   */
  readonly exclude?: string[];

  /**
   * The npm packages that the runtime's image provides, which are left out of the bundle. Only for Node.
   *
   * @default - every import is bundled
   */
  readonly external?: string[];

  /**
   * The npm packages to install on disk rather than bundle, such as one whose name is known only at run time. Only for Node.
   *
   * The code then goes into an image, which needs the cluster's `imageRepository`.
   *
   * @default - only packages with native code
   */
  readonly install?: string[];

  /**
   * Whether to bundle the code. Only for Node.
   *
   * With `false`, the files are shipped as they are. The production dependencies of the nearest package.json are
   * installed in an image.
   *
   * @default true
   */
  readonly bundle?: boolean;

  /**
   * Whether to minify the bundle, so that more fits in a ConfigMap. Only for Node.
   *
   * Stack traces still name your own files and lines.
   *
   * @default false
   */
  readonly minify?: boolean;

  /**
   * The file that lists the packages to ship with the code. Only for Python.
   *
   * It is a requirements file, a `uv.lock`, `poetry.lock` or `pylock.toml`, or a `pyproject.toml` that has one of those.
   *
   * The path is relative to the app's working directory.
   *
   * @default - the first of those that the folder has, unless it is excluded
   */
  readonly requirements?: string;

  /**
   * Whether the code is shipped in a ConfigMap or in an image.
   *
   * @default Packaging.AUTO
   */
  readonly packaging?: Packaging;
}
