import { Agent } from 'node:http';
import { Socket, type TcpNetConnectOpts } from 'node:net';
import type { Duplex } from 'node:stream';

/**
 * How long a connection takes further requests. A stopping pod serves for 5 seconds after it has left its Service, so
 * none is in use when that pod closes it. A Service chooses a pod for each connection, so this also spreads the calls.
 */
const LIFE_MS = 2000;
/** Longer than a round trip inside a cluster. */
const RESET_WAIT_MS = 50;

class Connection extends Socket {
  public isExpired = false;
  public isIdle = false;
  /** Set from its reuse until the first bytes of the answer. */
  public mayBeStale = false;

  /**
   * A server that closed before the request arrived answers that with a reset, and one that had read it does not.
   * Only a write shows the reset, so the end of the stream waits for an empty one.
   */
  public override push(piece: unknown, encoding?: BufferEncoding): boolean {
    const isInDoubt = piece === null && this.mayBeStale;
    this.mayBeStale = false;
    if (!isInDoubt) return super.push(piece, encoding);
    setTimeout(() => this.destroyed || this.write('', (error) => error || super.push(null)), RESET_WAIT_MS);
    return false;
  }
}

class ConnectionPool extends Agent {
  public override createConnection(options: object): Duplex {
    const connection = new Connection(options).connect(options as TcpNetConnectOpts);
    setTimeout(() => {
      connection.isExpired = true;
      if (connection.isIdle) connection.destroy();
    }, LIFE_MS).unref();
    return connection;
  }

  public override keepSocketAlive(connection: Connection): boolean {
    connection.isIdle = true;
    connection.unref();
    return !connection.isExpired;
  }

  public override reuseSocket(connection: Connection, request: Parameters<Agent['reuseSocket']>[1]): void {
    connection.isIdle = false;
    connection.mayBeStale = true;
    super.reuseSocket(connection, request);
  }
}

/** Node passes over closed connections only at the front of its list, so from the back it may take one that has just expired. */
export const connectionPool = new ConnectionPool({ keepAlive: true, maxFreeSockets: Infinity, scheduling: 'fifo' });
