/** In a layer, a name that starts with `.wh.` deletes a file. */
export function fitsInLayer(path: string): boolean {
  return !path.split('/').some((name) => /^(\.\.?|\.wh\..*|)$|\0/s.test(name));
}

export function cannotHold(path: string): string {
  return `No image can hold a file named ${JSON.stringify(path)}. Rename it, or leave it out.`;
}
