import { confirmEffects } from '../lib/feedback.svelte.ts';
import { Tools, type tools } from '../lib/go.ts';
import { place } from '../lib/navigation.svelte.ts';

/**
 * Moves dials, from whichever tab or menu. It asks first if an alias would go.
 * It gives the tools' rows as they are afterwards, or nothing if the person declines.
 */
export async function setDials(dials: tools.Dials, keys: string[]) {
  const ids = (await Tools.Rows(keys)).map(({ id }) => id);
  if (!(await confirmEffects('Drop aliases too?', 'Make not hot', (dryRun) => Tools.SetDials(dials, ids, dryRun))))
    return;
  const rows = await Tools.Rows(keys);
  const selected = rows[ids.indexOf(place.tool)];
  if (selected && rows.length === ids.length) place.tool = selected.id;
  return rows;
}
