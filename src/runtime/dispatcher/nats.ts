// All that the dispatcher uses of the official client. It is bundled apart, as both would not fit in one `kubectl apply`.
export { JetStreamApiCodes, JetStreamApiError, jetstreamManager } from '@nats-io/jetstream';
export type {
  Consumer,
  ConsumerConfig,
  ConsumerMessages,
  JetStreamClient,
  JetStreamManager,
  JsMsg,
  StoredMsg,
  StreamConfig,
  StreamInfo,
} from '@nats-io/jetstream';
export { connect, credsAuthenticator, MsgHdrsImpl, nkeyAuthenticator } from '@nats-io/transport-node';
export type { Msg, MsgHdrs, NatsConnection, NodeConnectionOptions } from '@nats-io/transport-node';
