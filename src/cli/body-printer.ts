import { StringDecoder } from 'node:string_decoder';
import type { Terminal } from './terminal';
import { printable } from '../runner/text/printable';

/** Prints an answer as it arrives: byte for byte to a file or a pipe, and to a terminal only as harmless text. */
export class BodyPrinter {
  public bytes = 0;

  private readonly decoder = new StringDecoder();
  private isBinary = false;
  private isLineOpen = false;

  public constructor(
    private readonly terminal: Pick<Terminal, 'info'>,
    private readonly stdout: NodeJS.WriteStream = process.stdout,
  ) {}

  public print(whole: Uint8Array): void {
    this.write(whole);
    this.end();
  }

  public write(chunk: Uint8Array): void {
    this.bytes += chunk.length;
    if (!this.stdout.isTTY) return void this.stdout.write(chunk);
    const text = this.decoder.write(chunk);
    this.isBinary ||= this.bytes === chunk.length && /[\0\ufffd]/.test(text);
    if (this.isBinary || text === '') return;
    this.stdout.write(printable(text));
    this.isLineOpen = !text.endsWith('\n');
  }

  public end(): void {
    if (this.isLineOpen) this.stdout.write('\n');
    if (this.isBinary) {
      this.terminal.info(`The answer is ${this.bytes} bytes that are not text. Redirect it to a file.`);
    }
  }
}
