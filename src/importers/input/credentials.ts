import { credentialsIn, mayBeNamedCredential } from '../../rules/credentials';
import { Redaction } from '../../rules/redaction';

const redaction = new Redaction();

/** Whether a file has the unmistakable shape of a token, a key, a password or an address with one. */
export function holdsCredential(text: string): boolean {
  // Code also gives such names to labels and to the names of fields, which have a space or no digit.
  return credentialsIn(text, 'code').some(({ name, value }) => name === undefined || /^(?=\D*\d)\S{6,}$/.test(value));
}

/** Judges a setting by its name and its value. It errs towards yes, as a needless Secret does little harm. */
export function isCredential(name: string, value: string): boolean {
  return mayBeNamedCredential(name, value) || redaction.ofText(value) !== value;
}
