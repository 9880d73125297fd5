/** What can be checked of an option's type without a type checker. */
export type Shape =
  'boolean' | 'string' | 'other' | { readonly list: Shape } | { readonly map: Shape } | { readonly struct: string };

/** The properties of an interface of options. */
export type Struct = Readonly<Record<string, { readonly shape: Shape; readonly isRequired: boolean }>>;
