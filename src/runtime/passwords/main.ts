// Runs before a NATS server or a dispatcher. It makes sure that the passwords exist, and for a server writes them into
// its configuration. It imports none of the runtime, as any change of its code restarts every server.
import { readFileSync, writeFileSync } from 'node:fs';
import { fillOnce } from './secret';
import { lockDown, signInLine } from './server-config';
import { PasswordEnv, type Passwords } from '../../contract/passwords';

async function passwords(): Promise<Passwords> {
  const { [PasswordEnv.password]: password, [PasswordEnv.routes]: routes, [PasswordEnv.SECRET]: secret } = process.env;
  if (password === '') throw new Error('The key "password" of the Secret is empty, which would let anyone in. Set it.');
  const stored = secret !== undefined && !(password && routes) ? await fillOnce(secret) : undefined;
  return { password: password ?? stored!.password, routes: routes ?? stored?.routes ?? '' };
}

async function main(from?: string, to?: string, signIn?: string): Promise<void> {
  const known = await passwords();
  if (from && to) writeFileSync(to, lockDown(readFileSync(from, 'utf8'), known));
  if (signIn) writeFileSync(signIn, signInLine(known));
}

// PID 1 ignores a signal that it does not handle.
process.on('SIGTERM', () => process.exit(1));
main(...process.argv.slice(2)).catch((error: Error) => {
  console.error(error.message);
  process.exitCode = 1;
});
