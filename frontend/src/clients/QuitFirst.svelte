<script lang="ts">
  import type { clients } from '../lib/go.ts';
  import Notice from '../ui/Notice.svelte';

  /** The clients that write their own file as they close, and so would undo a change. */
  const { results }: { results: clients.Result[] } = $props();
</script>

{#each results.filter(({ quitFirst }) => quitFirst) as { id, name } (id)}
  <Notice
    tone="warn"
    text="Quit {name} first, from its tray or menu bar icon. While it runs, it can undo this change."
  />
{/each}
