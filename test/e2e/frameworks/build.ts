// Writes two small apps with the files of docs/frameworks.md, and builds them with its commands.
import { execFileSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { blocksOf, codeBlocks, fileNameOf } from '../../support/markdown';

const PAGE = 'docs/frameworks.md';
const samples = blocksOf(PAGE).filter(({ code }) => /^\/\/ (site|api)\//.test(code));

const FILES = {
  ...Object.fromEntries(samples.map(({ code }) => [fileNameOf(code), code])),
  'site/app/layout.js': 'export default ({ children }) => <html><body>{children}</body></html>;',
  'site/app/page.js': 'export default async ({ searchParams }) => <h1>{`Hello ${(await searchParams).name}`}</h1>;',
  'site/app/clock/page.js': 'export const revalidate = 1;\nexport default () => <p>{`at ${Date.now()}`}</p>;',
  'site/app/echo/route.js': 'export const POST = async (request) => Response.json({ got: await request.json() });',
  'site/public/.well-known/security.txt': 'Contact: nobody',
  'api/tsconfig.json': JSON.stringify({
    compilerOptions: {
      module: 'nodenext',
      target: 'es2022',
      outDir: 'dist',
      types: ['node'],
      skipLibCheck: true,
      experimentalDecorators: true,
      emitDecoratorMetadata: true,
    },
  }),
  'api/src/app.module.ts': `
    import { Controller, Get, Injectable, Module } from '@nestjs/common';
    import { DataSource } from 'typeorm';
    @Injectable()
    class Users {
      source = new DataSource({ type: 'postgres' }).initialize();
    }
    @Controller('users')
    class UsersController {
      constructor(private readonly users: Users) {}
      @Get()
      async list() {
        return (await this.users.source).query('select name from users');
      }
    }
    @Module({ controllers: [UsersController], providers: [Users] })
    export class AppModule {}`,
  'api/src/migrations/1700000000000-users.ts': `
    import { MigrationInterface, QueryRunner } from 'typeorm';
    export class Users1700000000000 implements MigrationInterface {
      up = (runner: QueryRunner) => runner.query("create table users as select 'Ada' as name");
      down = (runner: QueryRunner) => runner.query('drop table users');
    }`,
};

for (const [path, text] of Object.entries(FILES)) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
}
for (const commands of codeBlocks(PAGE, 'sh').filter((block) => /^cd (site|api)\n/.test(block))) {
  execFileSync('sh', ['-ec', commands], { stdio: 'inherit', env: { ...process.env, NEXT_TELEMETRY_DISABLED: '1' } });
}
