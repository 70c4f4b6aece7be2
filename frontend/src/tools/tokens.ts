/** A rule of thumb: each model counts its own way, so whatever shows this calls it an estimate. */
export function tokens(bytes: number): string {
  return Number((bytes / 4).toPrecision(2)).toLocaleString();
}
