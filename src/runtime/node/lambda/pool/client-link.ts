import type { Duplex } from 'node:stream';
import { type Link, type LinkListener, reportedError, resultTooLarge } from './link';
import type { Launch, Launcher } from '../../children/launcher';
import { frame, type FrameKind, FRAMES_FD, readFrames } from '../frames';

/** Starts our Node or Python client. A call is one write each way, where the Runtime API takes two HTTP requests. */
export function startClient(launcher: Launcher, launch: Launch, maxBytes: number, listener: LinkListener): Link {
  const group = launcher.start({ ...launch, stdio: ['ignore', 'pipe', 'pipe', 'pipe'] });
  const socket = group.process.stdio?.[FRAMES_FD] as Duplex | undefined;
  const onFrame = (kind: FrameKind, body: Buffer): void => {
    if (kind === 'ready') listener.onReady();
    else if (kind === 'result') listener.onResult(body);
    else listener.onError(reportedError(body));
  };
  const onTooLarge = (): void => {
    listener.onError(resultTooLarge(maxBytes));
    group.kill();
  };
  // The end of the process says more than the error of its socket.
  socket?.on('data', readFrames({ onFrame, onTooLarge }, maxBytes)).on('error', () => {});
  return {
    group,
    send: ({ event, ...details }) =>
      void socket?.write(frame('call', `${JSON.stringify(details).slice(0, -1)},"event":${event}}`)),
  };
}
