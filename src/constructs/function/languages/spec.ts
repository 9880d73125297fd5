/** What a `Runtime` says of its language. It is plain data, as `cdk8s-fn dev` packages code again in another process. */
export type LanguageSpec =
  | { readonly name: 'node'; readonly version: string }
  | { readonly name: 'python'; readonly version: string }
  | { readonly name: 'go' }
  | { readonly name: 'server'; readonly command: readonly string[]; readonly healthPath?: string }
  | { readonly name: 'exec'; readonly command: readonly string[] }
  | { readonly name: 'shell'; readonly shell: string };

export type LanguageName = LanguageSpec['name'];
