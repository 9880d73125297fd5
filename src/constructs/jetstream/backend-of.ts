import { JetStreamBackend } from './backend';
import { Checker } from '../core/checks/checker';
import { IJetStream } from '../core/events/event-backend';

/** The backend of something that was given as a `JetStream`, or nothing after reporting that it is none. */
export function backendOf(check: Checker, prop: string, server: IJetStream): JetStreamBackend | undefined {
  return check.implements(prop, server, '_backend', "given a JetStream, such as new JetStream(chart, 'events')")
    ? (server as IJetStream & { _backend(): JetStreamBackend })._backend()
    : undefined;
}
