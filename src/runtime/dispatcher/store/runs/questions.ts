import { Joiner, type PartHead, split } from './parts';
import { unframe } from '../../../../engine/framing';
import type { Answerer } from '../../../../engine/workflows/ports';
import { randomId } from '../../../shared/ids';
import type { Msg } from '../../nats';
import type { Link } from '../link';
import { endOfTurn } from '../turn';

/** Longer than a commit may take. */
const ANSWER_MS = 5000;
/** After so long, the rest of a message in parts is not coming. */
const JOIN_MS = 30_000;
const NO_RESPONDERS = 503;

interface Envelope {
  /** The dispatcher that sent it. Two may answer one question, while one has not learnt that it is replaced. */
  readonly from: string;
}

/** Carries JSON of any size to the dispatcher that writes a workflow's runs, and its answer back. */
export class Questions {
  private readonly id = randomId();
  private readonly inbox = `_INBOX.${this.id}`;
  private readonly open = new Map<string, (answer: object | Error) => void>();
  private readonly joiners = new Map<string, Joiner<Envelope>>();
  private asked = 0;

  constructor(private readonly link: Link) {
    link.connection.subscribe(`${this.inbox}.*`, { callback: (error, message) => void (error ?? this.hear(message)) });
  }

  public async ask(workflow: string, question: object, waitMs: number): Promise<object> {
    const { link, open } = this;
    if (!link.isConnected) throw new Error('there is no connection to NATS');
    const reply = `${this.inbox}.${++this.asked}`;
    const timer = setTimeout(() => open.get(reply)?.(new Error('its dispatcher does not answer')), waitMs + ANSWER_MS);
    const answered = new Promise<object | Error>((resolve) => open.set(reply, resolve));
    try {
      await this.send(link.layout.writer(workflow), question, reply);
      const answer = await answered;
      if (answer instanceof Error) throw answer;
      return answer;
    } finally {
      clearTimeout(timer);
      open.delete(reply);
    }
  }

  public serve(workflow: string, answer: Answerer, closed: AbortSignal): void {
    const { connection, layout } = this.link;
    const respond = async (message: Msg): Promise<void> => {
      const question = this.join(message.reply!, message);
      if (question !== undefined) await this.send(message.reply!, await answer(question));
    };
    const subscription = connection.subscribe(layout.writer(workflow), {
      // With no answer, the other dispatcher asks again.
      callback: (error, message) => void (error ?? respond(message).catch(() => undefined)),
    });
    closed.addEventListener('abort', () => void subscription.drain().catch(() => undefined));
  }

  private async send(subject: string, body: object, reply?: string): Promise<void> {
    const messages = split(this.link, { from: this.id } satisfies Envelope, JSON.stringify(body));
    await endOfTurn();
    for (const message of messages) this.link.connection.publish(subject, message, { reply });
  }

  private hear(message: Msg): void {
    const settle = this.open.get(message.subject);
    if (settle === undefined) return;
    const isUnheard = message.headers?.code === NO_RESPONDERS;
    const answer = isUnheard ? new Error('no dispatcher leads it') : this.join(message.subject, message);
    if (answer !== undefined) settle(answer);
  }

  private join(exchange: string, { data }: Msg): object | undefined {
    const { joiners } = this;
    const { head, rest } = unframe<Envelope & PartHead>(data);
    if (head.parts === 1) return JSON.parse(rest().toString());
    const key = `${head.from} ${exchange}`;
    if (!joiners.has(key)) {
      joiners.set(key, new Joiner());
      setTimeout(() => joiners.delete(key), JOIN_MS).unref();
    }
    const whole = joiners.get(key)!.add(data);
    return whole && JSON.parse(whole.text);
  }
}
