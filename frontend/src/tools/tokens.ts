/** A rule of thumb: each model counts its own way, so whatever shows this calls it an estimate. */
export function tokens(estimate: number): string {
  return Number(estimate.toPrecision(2)).toLocaleString();
}
