<script lang="ts">
  import { failure } from '../lib/feedback.svelte.ts';
  import { Tools, type desktop } from '../lib/go.ts';
  import { live } from '../lib/live.svelte.ts';
  import { showTool } from '../lib/navigation.svelte.ts';
  import { setDials } from '../tools/dials.ts';
  import Section from '../ui/Section.svelte';
  import Switch from '../ui/Switch.svelte';

  const { id }: { id: string } = $props();
  const tools = live(
    ['home', 'clients'],
    async () =>
      (await Tools.List({ text: '', category: '', only: '', upstream: id, limit: Number.MAX_SAFE_INTEGER })).rows,
  );
  let limit = $state(8);

  // The tick shows what is on disk, so a click moves it only through the write.
  function flipHot(event: MouseEvent, row: desktop.ToolRow) {
    event.preventDefault();
    setDials({ hot: !row.hot }, [row.key]).catch(failure);
  }
</script>

{#if tools.value?.length}
  <Section title="Tools" about="A model finds them all by searching. It is sent the hot ones on every turn.">
    <ul class="card">
      {#each tools.value.slice(0, limit) as row (row.id)}
        <li class="row">
          <button class="bare grow" onclick={() => showTool(row.id)}>
            <span class={['line clip', { muted: !row.enabled }]}>{row.name}</span><span class="line muted small clip">
              {row.summary}
            </span>
          </button>
          <label class={['row small', { muted: !row.hot }]}>
            <input
              type="checkbox"
              aria-label="Hot: {row.name}"
              checked={row.hot}
              onclick={(event) => flipHot(event, row)}
            />Hot
          </label>
          <Switch on={row.enabled} label="Enable {row.name}" set={(enabled) => setDials({ enabled }, [row.key])} />
        </li>
      {/each}
      {#if tools.value.length > limit}
        <li><button class="link" onclick={() => (limit = Infinity)}>Show all {tools.value.length}</button></li>
      {/if}
    </ul>
  </Section>
{/if}

<style>
  li {
    padding-block: 8px;
  }
  label {
    gap: 5px;
  }
  .line {
    display: block;
  }
</style>
