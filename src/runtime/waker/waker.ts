import { setTimeout as sleep } from 'node:timers/promises';
import { ClusterPorts } from './cluster-ports';
import { Entrance } from './entrance';
import { renderMetrics } from './metrics';
import { OwnLabels } from './own-labels';
import { untilDone } from './retry';
import { Lobby } from './rules/lobby';
import { Room } from './rules/room';
import { READ_EVERY_MS, Scaler } from './rules/scaler';
import { type Identity, Slices } from './slices';
import { Tokens } from './tokens';
import { RuntimePath } from '../../contract/pod-layout';
import { ANNOUNCEMENT_PATH, type WakerConfig, type WokenFunction } from '../../contract/waker';
import { Listeners } from '../proxy/listeners';
import type { Passage } from '../proxy/passage';
import { log } from '../shared/log';
import { METRICS_TYPE } from '../shared/metric-family';
import { Refusal } from '../shared/refusal';

const MI = 1024 * 1024;
const ROOM = { requests: 2000, bytes: 96 * MI };
/** Half of the whole, so that a function that cannot start leaves room for the others. */
const ROOM_OF_FUNCTION = { requests: ROOM.requests / 2, bytes: ROOM.bytes / 2 };
/** Those that are held, and those that are being passed on. */
const MAX_CALLS = ROOM.requests + 1000;

/** Stands in for a chart's sleeping functions, and scales them all. */
export class Waker {
  private readonly functions = new Map<string, { fn: WokenFunction; lobby: Lobby; scaler: Scaler }>();
  private readonly listeners: Listeners;
  private readonly tokens: Tokens;
  private readonly stopping = new AbortController();
  private isReady = false;

  constructor(
    private readonly config: WakerConfig,
    functions: readonly WokenFunction[],
    private readonly identity: Identity,
  ) {
    this.listeners = new Listeners(MAX_CALLS, config.idleTimeoutMs);
    this.tokens = new Tokens(identity.namespace);
    const labels = new OwnLabels(identity);
    const room = new Room(ROOM);
    for (const fn of functions) {
      const ports = new ClusterPorts(fn, identity.namespace, labels);
      const lobby = new Lobby(fn, ports, new Room(ROOM_OF_FUNCTION, room));
      this.functions.set(fn.name, { fn, lobby, scaler: new Scaler(fn, ports, lobby) });
    }
  }

  public async start(): Promise<void> {
    await this.listen();
    await Promise.all([this.tokens.fetchKeys(), new Promise<void>((onListed) => void this.followSlices(onListed))]);
    const scalers = [...this.functions.values()].map(({ scaler }) => scaler);
    await Promise.all(scalers.map((scaler) => scaler.start()));
    scalers.forEach((scaler, index) => {
      void sleep((READ_EVERY_MS * index) / scalers.length).then(() => scaler.run(this.stopping.signal));
    });
    this.isReady = true;
    log.info('Watching', { functions: scalers.length });
  }

  /** It still wakes functions for the requests that it holds. */
  public stop(): Promise<void> {
    this.stopping.abort();
    return this.listeners.drain(this.isReady ? this.config.drainDelayMs : 0);
  }

  private async listen(): Promise<void> {
    for (const { fn, lobby } of this.functions.values()) {
      for (const side of ['internal', 'public'] as const) {
        const port = fn[side]?.waker;
        if (port === undefined) continue;
        const entrance = new Entrance(fn, side, lobby);
        // A connection that was kept would go on through the waker after that has left the Service.
        await this.listeners.listen(port, (passage) => entrance.serve(passage), fn.staysInService === true);
      }
    }
    await this.listeners.listen(this.config.port, (passage) => this.serveOwnPort(passage), false, false);
  }

  private async followSlices(onListed: () => void): Promise<never> {
    const slices = new Slices(this.identity, (service, view) => this.functions.get(service)?.scaler.see(view));
    for (;;) await untilDone('Cannot follow the EndpointSlices', () => slices.follow(onListed));
  }

  private async serveOwnPort(passage: Passage): Promise<void> {
    const { url = '', headers, socket } = passage.request;
    if (url === RuntimePath.LIVE) return passage.answer(200, 'ok');
    if (url === RuntimePath.READY) return this.isReady ? passage.answer(200, 'ok') : passage.answer(503, 'starting');
    if (url === RuntimePath.METRICS) {
      const lobbies = [...this.functions].map(([name, { lobby }]) => [name, lobby] as const);
      return passage.answer(200, renderMetrics(lobbies), METRICS_TYPE);
    }
    const name = url.startsWith(ANNOUNCEMENT_PATH) ? url.slice(ANNOUNCEMENT_PATH.length) : '';
    const lobby = this.functions.get(name)?.lobby;
    if (lobby === undefined) throw new Refusal(404, 'This waker has no such function.');
    // A pod that could name an address could have its function's requests sent to any port that the waker may reach.
    const address = socket.remoteAddress?.replace(/^::ffff:/, '');
    const pod = await this.tokens.podOf(headers.authorization?.replace(/^Bearer /, '') ?? '', name);
    if (pod === undefined) throw new Refusal(403, `The token is not that of a pod of "${name}".`);
    if (address !== undefined) lobby.hearOf({ name: pod, address });
    passage.answer(200, '');
  }
}
