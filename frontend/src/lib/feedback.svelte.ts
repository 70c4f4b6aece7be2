import { problemOf, textOf, type Problem } from './problem.ts';

interface Question {
  title: string;
  body: string;
  /** What else a yes would change. */
  notes: string[];
  action: string;
  answer: (yes: boolean) => void;
}

interface Toast {
  text: string;
  notes: string[];
  problem?: Problem;
}

export const feedback = $state<{ toast?: Toast; question?: Question }>({});

let toastTimer: ReturnType<typeof setTimeout> | undefined;

/** Says how things stand after a change. With notes on what it took along, it stays until it is dismissed. */
export function toast(text: string, notes: string[] = []) {
  clearTimeout(toastTimer);
  feedback.toast = { text, notes };
  if (notes.length === 0) toastTimer = setTimeout(() => (feedback.toast = undefined), 3500);
}

/** Shows an error that belongs to no field, until it is dismissed. */
export function failure(error: unknown) {
  clearTimeout(toastTimer);
  feedback.toast = { text: '', notes: [], problem: problemOf(error) };
}

/** Asks before something is removed, lost or widened. */
export function confirm(title: string, body: string, action: string, notes: string[] = []): Promise<boolean> {
  feedback.question?.answer(false);
  return new Promise((resolve) => {
    const answer = (yes: boolean) => {
      feedback.question = undefined;
      resolve(yes);
    };
    feedback.question = { title, body, notes, action, answer };
  });
}

/** A change that can be rehearsed. It gives a sentence for each thing that it takes along. */
type Change = (dryRun: boolean) => Promise<string[]>;

/** Removes something, once the person has seen what depends on it. */
export async function confirmRemoval(name: string, body: string, remove: Change): Promise<boolean> {
  if (!(await confirm(`Remove ${name}?`, body, 'Remove', await remove(true)))) return false;
  await remove(false);
  toast(`Removed ${name}`);
  return true;
}

/** Makes a change, and asks first only if it would take something along. */
export async function confirmEffects(title: string, action: string, change: Change): Promise<boolean> {
  const notes = await change(true);
  if (notes.length > 0 && !(await confirm(title, '', action, notes))) return false;
  await change(false);
  return true;
}

/** Work that a button starts, with its problem kept for showing beside it. */
export class Task {
  busy = $state(false);
  problem = $state.raw<Problem>();

  get error(): string {
    return textOf(this.problem);
  }

  async run(work: () => Promise<unknown>): Promise<boolean> {
    if (this.busy) return false;
    this.busy = true;
    this.problem = undefined;
    try {
      await work();
      return true;
    } catch (error) {
      this.problem = problemOf(error);
      return false;
    } finally {
      this.busy = false;
    }
  }
}
