/** An error as Go types it in internal/problem. The page acts on its code and field, never on its words. */
export interface Problem {
  code: string;
  message: string;
  /** The input at fault, by its name in the config files. */
  field?: string;
  cure?: string;
  stderr?: string;
  /** Set if a button can stand for the command that the cure names. */
  action?: { kind: string; args?: string[]; otherwise?: string };
}

/** Reads what a binding has thrown. Wails passes only a message, so Go sends the problem as JSON in it. */
export function problemOf(error: unknown): Problem {
  const message = error instanceof Error ? error.message : String(error);
  try {
    const parsed = JSON.parse(message) as Partial<Problem> | null;
    if (parsed?.code && parsed.message) return parsed as Problem;
  } catch {
    // It is the page's own, or Wails'.
  }
  return { code: 'failed', message };
}

/** What the page throws for a value that it refuses itself. */
export function invalid(field: string, message: string): Error {
  return new Error(JSON.stringify({ code: 'invalid', field, message }));
}

/** The cause and the cure, as one text. */
export function textOf(problem?: Problem): string {
  return [problem?.message, problem?.cure].filter(Boolean).join(': ');
}

/** The same, less the command that a button stands for. */
export const textBesideButton = (problem: Problem) => textOf({ ...problem, cure: problem.action?.otherwise });

/** Settles to the answer or the problem, for a preview that may well fail. */
export async function attempt<T>(work: Promise<T>): Promise<{ answer?: T; problem?: Problem }> {
  try {
    return { answer: await work };
  } catch (error) {
    return { problem: problemOf(error) };
  }
}
