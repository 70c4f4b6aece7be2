interface Question {
  title: string;
  body: string;
  action: string;
  answer: (yes: boolean) => void;
}

export const feedback = $state<{ toast?: { text: string; failed: boolean }; question?: Question }>({});

let toastTimer: ReturnType<typeof setTimeout> | undefined;

export function toast(text: string) {
  clearTimeout(toastTimer);
  feedback.toast = { text, failed: false };
  toastTimer = setTimeout(() => (feedback.toast = undefined), 3500);
}

/** Shows an error that belongs to no field, until it is dismissed. */
export function failure(error: unknown) {
  clearTimeout(toastTimer);
  feedback.toast = { text: messageOf(error), failed: true };
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Asks before something is removed or lost. */
export function confirm(title: string, body: string, action: string): Promise<boolean> {
  return new Promise((resolve) => {
    const answer = (yes: boolean) => {
      feedback.question = undefined;
      resolve(yes);
    };
    feedback.question = { title, body, action, answer };
  });
}

/** Work that a button starts, with its error kept for showing beside it. */
export class Task {
  busy = $state(false);
  error = $state('');

  async run(work: () => Promise<unknown>): Promise<boolean> {
    if (this.busy) return false;
    this.busy = true;
    this.error = '';
    try {
      await work();
      return true;
    } catch (error) {
      this.error = messageOf(error);
      return false;
    } finally {
      this.busy = false;
    }
  }
}
