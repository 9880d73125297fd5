import { Addresses } from './addresses';
import type { Backend } from './backend';
import { Directory } from './directory';
import { Fleet } from './fleet';
import { exchange } from './http/message';
import { planContainer } from './pods/container';
import { DataStore } from './pods/data-store';
import { Workspace } from './pods/workspace';
import type { RunError, StoredRun } from '../contract/workflow';
import { TURN_TYPE } from '../contract/workflow-turn';
import { checkTurnOf, problemOf } from '../engine/workflows/check';
import { type WorkflowNode, readTopology } from '../topology';

const REPLAY_MS = 30_000;
const PLACEHOLDER = 'placeholder';

/** Runs one workflow's code alone, to replay stored runs. It can call and publish to nothing of the app. */
export class Replayer {
  /** @param values For Secrets and ConfigMaps. Code uses those in its steps, so any other gets a placeholder. */
  public static async of(
    manifests: readonly object[],
    { server }: WorkflowNode,
    values: Readonly<Record<string, string>>,
  ): Promise<Replayer> {
    const directory = new Directory(readTopology(manifests));
    const { missing } = planContainer(directory.functionAt(server)!, new DataStore(manifests, values));
    const store = new DataStore(manifests, {
      ...Object.fromEntries(missing.map((key) => [key, PLACEHOLDER])),
      ...values,
    });
    const workspace = new Workspace();
    const addresses = new Addresses(
      (_from, _to, request) => request.destroy(),
      (_from, _auth, request) => request.destroy(),
    );
    const advice = { standIn: () => '', values: (names: readonly string[]) => `It lacks ${names.join(' and ')}.` };
    const fleet = new Fleet({ addresses, workspace, advice, standIns: new Map(), report: () => undefined });
    const stop = async (): Promise<void> => {
      await Promise.all([fleet.stop(), addresses.close()]);
      await workspace.close();
    };
    try {
      const switchOver = await fleet.prepare(directory, store, [server]);
      await switchOver();
      return new Replayer(fleet.backendOf(server), stop);
    } catch (error) {
      await stop();
      throw error;
    }
  }

  private constructor(
    private readonly backend: Backend,
    public readonly stop: () => Promise<void>,
  ) {}

  /** Why the run would pause, if it would. */
  public async problemOf(run: StoredRun, signal?: AbortSignal): Promise<RunError | undefined> {
    const origin = await this.backend.origin('internal');
    const turn = { headers: { 'content-type': TURN_TYPE }, body: Buffer.from(JSON.stringify(checkTurnOf(run))) };
    const late = AbortSignal.timeout(REPLAY_MS);
    const { status, body } = await exchange(origin, turn, AbortSignal.any([late, ...(signal ? [signal] : [])])).catch(
      (error: unknown) => {
        throw late.aborted
          ? new Error(`the run "${run.head.id}" had not replayed after ${REPLAY_MS / 1000} s.`)
          : error;
      },
    );
    if (status !== 200) throw new Error(`its code answered ${status} to the run "${run.head.id}": ${body}`);
    return problemOf(JSON.parse(body.toString()));
  }
}
