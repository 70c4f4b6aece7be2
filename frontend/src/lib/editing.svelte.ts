import { Task } from './feedback.svelte.ts';

const same = (a: unknown, b: unknown) => JSON.stringify(a) === JSON.stringify(b);
const copy = <T>(value: T) => JSON.parse(JSON.stringify(value)) as T;

/** For each field of a form that can show an error, the fields that Go's problems name for it. */
type Fields<T> = Partial<Record<keyof T, string[]>>;

/** A form's draft, which loses neither the person's edits nor those made elsewhere meanwhile. */
export class Editing<T extends object> extends Task {
  draft: T;
  /** What the draft was made from. */
  original: T;
  /** Set after a save met a newer version: the fields that both changed, with the other value. */
  conflicts = $state<{ field: string; theirs: unknown }[]>();
  #fields: Fields<T>;

  constructor(original: T, fields: Fields<T> = {}) {
    super();
    this.original = $state.raw(copy(original));
    this.draft = $state(copy(original));
    this.#fields = fields;
  }

  get dirty() {
    return !same(this.draft, this.original);
  }

  /** The error to show beside a field. */
  errorAt(field: keyof T): string {
    return this.#blamed() === field ? this.error : '';
  }

  /** The error that is no field's. */
  get otherError(): string {
    return this.#blamed() ? '' : this.error;
  }

  #blamed() {
    const blamed = this.problem?.field ?? '';
    return (Object.keys(this.#fields) as (keyof T)[]).find((field) => this.#fields[field]?.includes(blamed));
  }

  /** Takes from a newer version whatever the person has not touched, and returns what both changed. */
  rebase(latest: T) {
    const conflicts = [];
    for (const field of Object.keys({ ...this.original, ...latest }) as (keyof T & string)[]) {
      if (same(latest[field], this.original[field]) || same(latest[field], this.draft[field])) continue;
      if (same(this.draft[field], this.original[field])) this.draft[field] = structuredClone(latest[field]);
      else conflicts.push({ field, theirs: latest[field] });
    }
    this.original = latest;
    return conflicts;
  }

  /**
   * Writes the draft, unless `write` gives false because the person has declined.
   * If it is refused as stale, the draft is merged with the latest version, to be saved again.
   */
  async save(write: (draft: T) => Promise<unknown>, latest?: () => Promise<T>): Promise<boolean> {
    this.conflicts = undefined;
    const draft = copy(this.draft);
    let declined = false;
    if (await this.run(async () => (declined = (await write(draft)) === false))) {
      if (!declined) this.original = draft;
      return !declined;
    }
    if (latest && this.problem?.code === 'stale')
      await this.run(async () => (this.conflicts = this.rebase(await latest())));
    return false;
  }

  revert() {
    this.draft = copy(this.original);
    this.problem = undefined;
    this.conflicts = undefined;
  }
}
