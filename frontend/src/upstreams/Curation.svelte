<script lang="ts">
  import { failure } from '../lib/feedback.svelte.ts';
  import { Tools, Upstreams, type desktop } from '../lib/go.ts';
  import { live } from '../lib/live.svelte.ts';
  import { showTool } from '../lib/navigation.svelte.ts';
  import { unlist } from '../tools/unlist.ts';
  import Section from '../ui/Section.svelte';
  import Switch from '../ui/Switch.svelte';

  const { id }: { id: string } = $props();
  const tools = live(['home', 'clients'], () => Upstreams.Tools(id));
  let limit = $state(8);

  const setListed = ({ row, original }: desktop.UpstreamTool, listed: boolean) => (listed ? Tools.Curate(id, original, '') : unlist(row, original));
</script>

{#if tools.value?.length}
  <Section title="Tools" about="A model finds them all by searching. It is sent the hot ones on every turn.">
    <ul class="card">
      {#each tools.value.slice(0, limit) as tool (tool.row.id)}
        {const row = $derived(tool.row)}
        {const listed = $derived(row.hot || row.curated)}
        <li class="row">
          <button class="bare grow" onclick={() => showTool(row.id)}>
            <span class={['line clip', { muted: !row.enabled }]}>{row.name}</span><span class="line muted small clip">{row.summary}</span>
          </button>
          <button class="hot" aria-pressed={listed} aria-label="Hot: {row.name}" onclick={() => setListed(tool, !listed).catch(failure)}>Hot</button>
          <Switch on={row.enabled} label="Enable {row.name}" set={(enabled) => Tools.SetDials({ enabled }, [row.id])} />
        </li>
      {/each}
      {#if tools.value.length > limit}
        <li><button class="link" onclick={() => (limit = Infinity)}>Show all {tools.value.length}</button></li>
      {/if}
    </ul>
  </Section>
{/if}

<style>
  li { padding-block: 8px; }
  .line { display: block; }
  .hot { height: 22px; padding: 0 9px; border-color: var(--line); border-radius: 11px; background: none; color: var(--muted); font-size: 11.5px; }
  .hot[aria-pressed='true'] { border-color: transparent; background: var(--accent-wash); color: var(--accent); }
</style>
