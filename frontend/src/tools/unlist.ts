import { confirm } from '../lib/feedback.svelte.ts';
import { Tools, type desktop } from '../lib/go.ts';

/** Puts a tool back behind the meta-tools, whether its dial or a curated row lists it. It gives the tool's id afterwards. */
export async function unlist(row: desktop.ToolRow, original: string): Promise<string> {
  const plain = row.curated ? `${row.upstream}_${original}` : row.id;
  if (plain !== row.id && !(await confirm(`Drop the alias ${row.id}?`, 'A tool with an alias is always hot.', 'Drop the alias'))) return row.id;
  if (row.hot) await Tools.SetDials({ hot: false }, [row.id]);
  if (row.curated) await Tools.Uncurate(row.upstream, original);
  return plain;
}
