<script lang="ts">
  const { diff }: { diff: string } = $props();

  // The lines before the first hunk only name the two sides.
  const lines = $derived(diff.slice(Math.max(diff.search(/^@@/m), 0)).replace(/^\\ No newline.*\n?/gm, '').trimEnd().split('\n'));
</script>

<div class="diff mono">
  {#each lines as line, i (i)}
    {#if line.startsWith('+')}
      <ins>{line}</ins>
    {:else if line.startsWith('-')}
      <del>{line}</del>
    {:else if !line.startsWith('@@')}
      <div>{line}</div>
    {:else if i > 0}
      <hr />
    {/if}
  {/each}
</div>

<style>
  .diff { padding: 6px 0; border: 1px solid var(--line); border-radius: 8px; background: var(--sunken); color: var(--muted); }
  ins, del, .diff > div { display: block; padding: 0 10px 0 26px; text-decoration: none; text-indent: -16px; white-space: pre-wrap; overflow-wrap: anywhere; }
  ins { background: var(--good-wash); color: var(--good); }
  del { background: var(--bad-wash); color: var(--bad); }
  hr { border: 0; border-top: 1px dashed var(--edge); }
</style>
