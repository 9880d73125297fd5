import { app } from './support/apps';
import { scenario } from './support/scenario';
import { until } from './support/system';
import { freePort } from '../support/free-port';
import { attempt, run } from '../support/run';

scenario(
  'a server whose write has failed is not alive, and its restart loses nothing',
  app({ work: {} }),
  async (world) => {
    const { system } = world;
    const monitorPort = String(await freePort());
    await system.startServers((config) => `${config}\nhttp: "127.0.0.1:${monitorPort}"\n`);
    await system.startDispatcher();
    const [server] = system.servers;
    const [{ livenessProbe }] = system.objects.find(({ kind }) => kind === 'StatefulSet').spec.template.spec.containers;
    const command = livenessProbe.exec.command.map((word: string) => word.replaceAll('8222', monitorPort));
    // The server's image has BusyBox's wget and nc, which this shell prefers.
    const probe = async () => (await attempt('busybox', command)).status;

    expect((await world.send('work', { id: 'before' })).status).toBe(202);
    expect(await probe()).toBe(0);
    // Fails its writes as a full disk would, with no need for root.
    const limitFiles = (bytes: string) => run('prlimit', [`--pid=${server.child!.pid}`, `--fsize=${bytes}:`]);
    await limitFiles('1');
    expect((await world.send('work')).status).toBe(503);
    await limitFiles('unlimited');
    expect(await probe()).toBe(1);

    await server.stop('SIGTERM');
    server.start();
    await world.listen();
    await until(async () => expect((await world.send('work', { id: 'after' })).status).toBe(202));
    await until(() => expect(world.ids).toEqual(expect.arrayContaining(['before', 'after'])), 60);
    await until(async () => expect(await probe()).toBe(0));
  },
);
