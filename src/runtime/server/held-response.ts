import type { ServerResponse } from 'node:http';
import type { Sends } from './sends';

type Method = (...args: unknown[]) => unknown;

/** Keeps a web app's response from ending while its call has sends under way, which may still fail the call. */
export class HeldResponse {
  /** The arguments of a `writeHead` that has not been passed on. Node could not take that head back. */
  private head?: unknown[];
  private isEnding = false;
  private isOpen = false;
  private isDropped = false;
  private readonly writeHead: Method;

  constructor(
    private readonly response: ServerResponse,
    sends: Sends,
    onFailure: (error: unknown) => void,
  ) {
    const methods = response as unknown as Record<'writeHead' | 'write' | 'flushHeaders' | 'end', Method>;
    const end = methods.end.bind(response);
    this.writeHead = methods.writeHead.bind(response);

    methods.writeHead = (...args) => {
      if (this.isOpen) return this.writeHead(...args);
      this.head = args;
      this.pretend('headersSent');
      return response;
    };
    for (const name of ['write', 'flushHeaders'] as const) {
      const original = methods[name].bind(response);
      methods[name] = (...args) => !this.isEnding && (this.open(), original(...args));
    }
    const finish = (args: unknown[]): unknown => {
      if (this.isDropped) return response;
      this.isEnding = false;
      sends.end();
      this.open();
      return end(...args);
    };
    methods.end = (...args) => {
      if (this.isEnding) return response;
      if (!sends.areUnsettled) return finish(args);
      this.isEnding = true;
      this.pretend('headersSent', 'writableEnded');
      sends
        .settle()
        .then(() => finish(args))
        .catch(onFailure);
      return response;
    };
  }

  /** Forgets what is held, as the runtime answers in its place. */
  public drop(): void {
    this.isDropped = true;
    this.head = undefined;
    this.open();
  }

  private open(): void {
    const { head } = this;
    this.isOpen = true;
    this.head = undefined;
    for (const flag of ['headersSent', 'writableEnded']) Reflect.deleteProperty(this.response, flag);
    if (head) this.writeHead(...head);
  }

  /** Frameworks read these to learn that the app has answered. */
  private pretend(...flags: (keyof ServerResponse)[]): void {
    for (const flag of flags) Object.defineProperty(this.response, flag, { value: true, configurable: true });
  }
}
