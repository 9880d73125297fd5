import { InputError, show } from '../../../core/checks/checker';

/** The user's package. */
export interface Entry {
  /** For messages. */
  readonly shown: string;
  readonly name: string;
  readonly importPath: string;
  readonly texts: readonly string[];
}

export interface GeneratedMain {
  /** Relative to the user's package. */
  readonly path: string;
  readonly text: string;
}

const USUAL_HANDLERS = ['Handler', 'Handle'];
const COMMENT_OR_LITERAL = /\/\/.*|\/\*[^]*?\*\/|`[^`]*`|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'/g;

/**
 * The program around a package's handler, or nothing for a package that is a program.
 * @param mustBeProgram Why a handler will not do, as a sentence.
 */
export function mainFor(entry: Entry, handler?: string, mustBeProgram?: string): GeneratedMain | undefined {
  const { shown, name, importPath, texts } = entry;
  const code = texts.map((text) => text.replace(COMMENT_OR_LITERAL, '')).join('\n');
  const isMain = name === 'main';
  if (isMain && /\bfunc\s+main\s*\(/.test(code)) {
    if (handler === undefined) return undefined;
    throw new InputError(`${shown} has a func main, which is what runs. Remove \`handler\`.`);
  }
  if (mustBeProgram) throw new InputError(`${shown} is no main package with a func main. ${mustBeProgram}`);
  if (!isMain && handler !== undefined && !/^\p{Lu}/u.test(handler)) {
    throw new InputError(`\`handler\` is ${show(handler)}, which Go does not export. Start its name with a capital.`);
  }
  const names = handler === undefined ? USUAL_HANDLERS : [handler];
  const [expression] = names.flatMap((candidate) => handlerIn(code, candidate, isMain ? '' : 'function.') ?? []);
  if (expression === undefined) {
    throw new InputError(
      `${shown} has neither a func main nor ${names.join(' or ')}. ` +
        `Write func ${names[0]}(w http.ResponseWriter, r *http.Request), or name yours in \`handler\`.`,
    );
  }
  // Below the package, it may import one that is internal.
  return isMain
    ? { path: 'cdk8s-fn-main.go', text: server('', expression) }
    : { path: 'cdk8s-fn-main/main.go', text: server(`\tfunction ${JSON.stringify(importPath)}\n`, expression) };
}

/** An `http.Handler`, from a function that serves, one that makes a handler, or a variable. The compiler checks its type. */
function handlerIn(code: string, name: string, prefix: string): string | undefined {
  if (new RegExp(`\\bfunc\\s+${name}\\s*\\(\\s*\\)`).test(code)) return `${prefix}${name}()`;
  if (new RegExp(`\\bfunc\\s+${name}\\s*\\(`).test(code)) return `fnHTTP.HandlerFunc(${prefix}${name})`;
  const groups = code.match(/^var\s*\([^]*?^\)/gm)?.join('\n') ?? '';
  const isVariable =
    new RegExp(`^var\\s+${name}\\b`, 'm').test(code) || new RegExp(`^\\s+${name}\\b`, 'm').test(groups);
  return isVariable ? prefix + name : undefined;
}

/** It may share a package with the user's names, and be compiled as an old version of the language. */
function server(imported: string, handler: string): string {
  return `package main

import (
	fnContext "context"
	fnLog "log"
	fnHTTP "net/http"
	fnOS "os"
	fnSignal "os/signal"
	fnSyscall "syscall"
${imported})

func main() {
	fnServer := &fnHTTP.Server{Addr: "127.0.0.1:" + fnOS.Getenv("PORT"), Handler: ${handler}}
	fnStop := make(chan fnOS.Signal, 1)
	fnSignal.Notify(fnStop, fnSyscall.SIGTERM, fnOS.Interrupt)
	go func() {
		if err := fnServer.ListenAndServe(); err != fnHTTP.ErrServerClosed {
			fnLog.Fatal(err)
		}
	}()
	<-fnStop
	if err := fnServer.Shutdown(fnContext.Background()); err != nil {
		fnLog.Fatal(err)
	}
}
`;
}
