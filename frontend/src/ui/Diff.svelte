<script lang="ts">
  import { counterpart, markWords } from './words.ts';

  const { diff }: { diff: string } = $props();

  // The lines before the first hunk only name the two sides.
  const lines = $derived(
    diff
      .slice(Math.max(diff.search(/^@@/m), 0))
      .replace(/^\\ No newline.*\n?/gm, '')
      .trimEnd()
      .split('\n'),
  );

  function stretchesOf(at: number) {
    const line = lines[at] ?? '';
    const other = counterpart(lines, at) ?? line;
    return [{ text: line.charAt(0), marked: false }, ...markWords(line.slice(1), other.slice(1))];
  }
</script>

{#snippet changed(at: number)}
  {#each stretchesOf(at) as { text, marked }, i (i)}
    {#if marked}<mark>{text}</mark>{:else}{text}{/if}
  {/each}
{/snippet}

<div class="diff mono">
  {#each lines as line, i (i)}
    {#if line.startsWith('+')}
      <ins>{@render changed(i)}</ins>
    {:else if line.startsWith('-')}
      <del>{@render changed(i)}</del>
    {:else if !line.startsWith('@@')}
      <div>{line}</div>
    {:else if i > 0}
      <hr />
    {/if}
  {/each}
</div>

<style>
  .diff {
    padding: 6px 0;
    border: 1px solid var(--line);
    border-radius: 8px;
    background: var(--sunken);
    color: var(--muted);
  }
  ins,
  del,
  .diff > div {
    display: block;
    padding: 0 10px 0 26px;
    text-decoration: none;
    text-indent: -16px;
    white-space: pre-wrap;
    overflow-wrap: anywhere;
  }
  ins {
    background: var(--good-wash);
    color: var(--good);
  }
  del {
    background: var(--bad-wash);
    color: var(--bad);
  }
  mark {
    border-radius: 3px;
    color: inherit;
    font-weight: 650;
  }
  ins mark {
    background: #27ae6b40;
  }
  del mark {
    background: #e5484d40;
  }
  hr {
    border: 0;
    border-top: 1px dashed var(--edge);
  }
</style>
