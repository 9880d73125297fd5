import { LanguageSpec } from './languages/spec';
import { languageVersionOf } from '../../rules/images';
import { NODE_24_IMAGE } from '../core/pods/images';

/**
 * Options for `Runtime.node` and `Runtime.python`.
 */
export interface RuntimeOptions {
  /**
   * The image to run the code on. It must have `node` or `python3` on its PATH, and may have packages installed.
   */
  readonly image: string;

  /**
   * The version of Node or Python in the image. It decides which syntax is emitted, and which wheels are chosen.
   *
   * @default - the oldest supported: "20" for Node, "3.11" for Python
   */
  readonly version?: string;
}

/**
 * Options for `Runtime.go`.
 */
export interface GoRuntimeOptions {
  /**
   * The image that the compiled program is added to. It needs neither Go, Node nor a shell.
   */
  readonly image: string;
}

/**
 * Options for `Runtime.server`.
 */
export interface ServerRuntimeOptions {
  /**
   * An image with all that the program needs, such as a JRE. It needs neither Node nor a shell.
   */
  readonly image: string;

  /**
   * The program and its arguments. It runs in the folder of the code, and must serve HTTP at `$HOST` and `$PORT`.
   *
   * No shell reads the words, but `$HOST` and `$PORT` in them are replaced.
   */
  readonly command: string[];

  /**
   * A path that answers GET with a status below 400 while the program is healthy.
   *
   * @default - healthy while its port takes connections
   */
  readonly healthPath?: string;
}

/**
 * Options for `Runtime.exec`.
 */
export interface ExecRuntimeOptions {
  /**
   * An image with all that the program needs. It needs neither Node nor a shell.
   */
  readonly image: string;

  /**
   * The program and its arguments. It runs in the folder of the code, where inline code is the file `main`.
   *
   * No shell reads the words, and nothing from a request is added to them.
   */
  readonly command: string[];
}

/**
 * Options for `Runtime.shell`.
 */
export interface ShellRuntimeOptions {
  /**
   * An image with a shell, and the programs that the script calls.
   */
  readonly image: string;

  /**
   * The shell that runs the script.
   *
   * Under `sh`, `ash`, `dash`, `bash`, `ksh` and `zsh`, the script fails with the first command or pipeline that fails,
   * and when it is told to stop. Any other program decides its exit code by itself.
   *
   * @default "sh"
   */
  readonly shell?: string;
}

/**
 * The language of a function's code, and the image that the code runs on.
 */
export class Runtime {
  /**
   * Node 24, on the image `node:24-slim`.
   */
  public static readonly NODE_24 = Runtime.node({ image: NODE_24_IMAGE, version: '24' });

  /**
   * Node 22, on the image `node:22-slim`.
   */
  public static readonly NODE_22 = Runtime.node({ image: 'node:22-slim', version: '22' });

  /**
   * Python 3.13, on the image `python:3.13-slim`.
   */
  public static readonly PYTHON_3_13 = Runtime.python({ image: 'python:3.13-slim', version: '3.13' });

  /**
   * Go, compiled by this machine's toolchain and added to the image `node:24-slim`. It needs an `imageRepository`.
   *
   * @see /docs/languages.md
   */
  public static readonly GO = Runtime.go({ image: NODE_24_IMAGE });

  /**
   * Node 20 or later, on an image of your choice.
   */
  public static node(options: RuntimeOptions): Runtime {
    return new Runtime(options?.image, { name: 'node', version: options?.version ?? '20' }, options?.version);
  }

  /**
   * Python 3.11 or later, on an image of your choice.
   */
  public static python(options: RuntimeOptions): Runtime {
    return new Runtime(options?.image, { name: 'python', version: options?.version ?? '3.11' }, options?.version);
  }

  /**
   * Go, compiled by this machine's toolchain and added to an image of your choice.
   */
  public static go(options: GoRuntimeOptions): Runtime {
    return new Runtime(options?.image, { name: 'go' });
  }

  /**
   * Any program that serves HTTP, in an image of your choice. Routes, auth, limits, metrics and tracing apply to it.
   *
   * @see /docs/languages.md
   */
  public static server(options: ServerRuntimeOptions): Runtime {
    return new Runtime(options?.image, { name: 'server', command: options?.command, healthPath: options?.healthPath });
  }

  /**
   * A command that is started for each call, in an image of your choice. It reads the body from standard input, and
   * prints the answer.
   *
   * @see /docs/languages.md
   */
  public static exec(options: ExecRuntimeOptions): Runtime {
    return new Runtime(options?.image, { name: 'exec', command: options?.command });
  }

  /**
   * A shell in an image of your choice. A `JobFunction` runs the script once. A `Function` runs it for each call, as
   * `Runtime.exec` does.
   *
   * @see /docs/languages.md
   */
  public static shell(options: ShellRuntimeOptions): Runtime {
    return new Runtime(options?.image, { name: 'shell', shell: options?.shell ?? 'sh' });
  }

  /**
   * The image that the code runs on.
   */
  public readonly image: string;

  private constructor(
    image: string,
    private readonly language: LanguageSpec,
    private readonly statedVersion?: string,
  ) {
    this.image = image;
  }

  /** @internal */
  public _language(): LanguageSpec {
    return this.language;
  }

  /** @internal */
  public _versionUnlessInTag(): string | undefined {
    return this.statedVersion === languageVersionOf(this.image) ? undefined : this.statedVersion;
  }
}
