/** How a call can end. */
export const outcomes: Record<string, [label: string, tone: string]> = {
  ran: ['Ran', ''],
  passed: ['Passed', ''],
  approved: ['Approved', 'good'],
  failed: ['Failed', 'warn'],
  denied: ['Denied', 'bad'],
  withheld: ['Withheld', 'bad'],
  refused: ['Refused', 'warn'],
  cancelled: ['Cancelled', ''],
  'needs-input': ['Asked', ''],
};

export const outcomeOptions = Object.entries(outcomes).map(([outcome, [label]]): [string, string] => [outcome, label]);
