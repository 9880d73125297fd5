import type { IncomingMessage, ServerResponse } from 'node:http';
import { REPORTS_PATH } from '../../contract/workflow-turn';
import { serveWorkflow } from '../../engine/workflows/api';
import type { Workflows } from '../../engine/workflows/workflows';
import { randomId } from '../../runtime/shared/ids';
import { JSON_TYPE } from '../../runtime/shared/payload';
import { close, createLocalServer, listen, originAt, readMessage } from '../http/message';

/** Takes the reports of workflows' processes. Each engine has a path of its own, as each dispatcher has an address. */
export class ReportDesk {
  private readonly engines = new Map<string, () => Workflows>();
  private readonly server = createLocalServer((...call) => void this.serve(...call));
  private opening?: Promise<void>;
  private origin = '';

  public open(): Promise<void> {
    return (this.opening ??= listen(this.server).then((port) => void (this.origin = originAt(port).origin)));
  }

  /** Gives the address for each workflow of an engine, and what takes that away again. */
  public add(workflows: () => Workflows): { urlOf(workflow: string): string; remove(): void } {
    const key = randomId();
    this.engines.set(key, workflows);
    return { urlOf: (workflow) => `${this.origin}/${key}/${workflow}`, remove: () => this.engines.delete(key) };
  }

  public close(): Promise<void> {
    return close(this.server);
  }

  private async serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const answer = (status: number, body: unknown): void =>
      void response.writeHead(status, { 'content-type': JSON_TYPE }).end(JSON.stringify(body));
    try {
      const [, key, workflow] = request.url!.split('/');
      const workflows = this.engines.get(key);
      if (workflows === undefined) throw new Error('The version of the app that began this turn has stopped.');
      answer(200, await serveWorkflow(workflows(), workflow, REPORTS_PATH, await readMessage(request)));
    } catch (error) {
      answer(400, { error: (error as Error).message });
    }
  }
}
