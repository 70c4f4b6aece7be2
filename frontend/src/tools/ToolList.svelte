<script lang="ts">
  import { SvelteSet } from 'svelte/reactivity';
  import { failure, toast } from '../lib/feedback.svelte.ts';
  import { count, list } from '../lib/format.ts';
  import { Tools, type desktop, type tools } from '../lib/go.ts';
  import { findingsOf, toneOf } from '../lib/health.svelte.ts';
  import { live } from '../lib/live.svelte.ts';
  import { place, showUpstream } from '../lib/navigation.svelte.ts';
  import Empty from '../ui/Empty.svelte';
  import Filter from '../ui/Filter.svelte';
  import Menu from '../ui/Menu.svelte';
  import Search from '../ui/Search.svelte';
  import Switch from '../ui/Switch.svelte';
  import Unreadable from '../ui/Unreadable.svelte';
  import { setDials } from './dials.ts';
  import { tokens } from './tokens.ts';

  const { costs }: { costs: desktop.Cost[] } = $props();

  const pageSize = 40;
  const filter = $state({ text: '', category: '', only: '' });
  let limit = $state(pageSize);
  let scroller = $state<HTMLElement>();
  const picked = new SvelteSet<string>();
  const found = live(['home', 'clients'], () => Tools.List({ ...filter, limit }));

  // A bulk change must never reach a tool that the filter has put out of sight.
  $effect.pre(() => {
    void { ...filter };
    limit = pageSize;
    picked.clear();
    scroller?.scrollTo(0, 0);
  });

  function loadMore(end: HTMLElement) {
    const observer = new IntersectionObserver(([seen]) => seen?.isIntersecting && (limit += pageSize), {
      root: scroller,
      rootMargin: '300px',
    });
    observer.observe(end);
    return () => observer.disconnect();
  }

  async function pickAll(all: boolean) {
    picked.clear();
    if (!all) return;
    const { rows } = await Tools.List({ ...filter, limit: found.value?.found ?? 0 });
    for (const { key } of rows) picked.add(key);
  }

  const bulk: [label: string, done: string, dials: tools.Dials][] = [
    ['Enable', 'enabled', { enabled: true }],
    ['Disable', 'disabled', { enabled: false }],
    ['Make hot', 'made hot', { hot: true }],
    ['Make not hot', 'no longer hot', { hot: false }],
    ['Hide', 'hidden', { hidden: true }],
    ['Unhide', 'no longer hidden', { hidden: false }],
  ];

  /** It counts the tools that are as asked afterwards, which need not be all that were picked. */
  async function change(done: string, dials: tools.Dials) {
    const rows = await setDials(dials, [...picked]);
    if (!rows) return;
    const isSet = (row: desktop.ToolRow) =>
      Object.entries(dials).every(([dial, on]) => row[dial as keyof desktop.ToolRow] === on);
    toast(
      `${count(rows.filter(isSet).length, 'tool')} ${done}`,
      rows.filter((row) => !isSet(row)).map((row) => `${row.name} did not change.`),
    );
    picked.clear();
  }

  const restore = async () => toast(`Restored ${list(await Tools.RestoreBuiltins())}`);
  const sources = $derived(
    (found.value?.categories ?? []).map((name): [string, string] => [name, name.replace(/^mcp:/, '')]),
  );
  const states = { hot: 'Hot', off: 'Disabled', hidden: 'Hidden' };
</script>

<div class="stack tight filters">
  <div class="row"><Search label="Search tools" bind:value={filter.text} /></div>
  <div class="row">
    <input
      type="checkbox"
      aria-label="Select all"
      checked={picked.size > 0 && picked.size === found.value?.found}
      indeterminate={picked.size > 0 && picked.size !== found.value?.found}
      onchange={(event) => pickAll(event.currentTarget.checked).catch(failure)}
    />
    <span class="grow muted small clip" role="status">
      {picked.size > 0 ? `${picked.size} selected` : count(found.value?.found ?? 0, 'tool')}
    </span>
    {#if picked.size > 0}
      <Menu
        label="Change…"
        items={bulk.map(([label, done, dials]) => [label, () => change(done, dials).catch(failure)])}
      />
    {:else}
      <Filter label="Source" any="All sources" options={sources} bind:value={filter.category} />
      <Filter label="State" any="Any state" options={Object.entries(states)} bind:value={filter.only} />
    {/if}
  </div>
</div>

<div class="rows" bind:this={scroller}>
  {#if found.value}
    {const { rows, starting, unlisted } = $derived(found.value)}
    {#if starting.length > 0}<p class="muted small missing">Listing the tools of {list(starting)}…</p>{/if}
    {#if unlisted.length > 0}
      <p class="muted small missing">
        The tools of {list(unlisted)} are missing.
        <button class="link" onclick={() => showUpstream(unlisted[0] ?? '')}>See why</button>
      </p>
    {/if}
    {#each findingsOf('pins') as { subject } (subject)}
      <p class="muted small missing">
        The tools of {subject} await review. <button class="link" onclick={() => showUpstream(subject)}>Review</button>
      </p>
    {/each}
    <ul aria-label="Tools">
      {#each rows as tool (tool.id)}
        {const tone = $derived(toneOf(findingsOf('tool', tool.id)))}
        <li class={['entry', { current: tool.id === place.tool, off: !tool.enabled || tool.outsideWrap }]}>
          <input
            type="checkbox"
            aria-label="Select {tool.name}"
            checked={picked.has(tool.key)}
            onchange={() => picked.delete(tool.key) || picked.add(tool.key)}
          />
          <button
            class="bare grow"
            aria-current={tool.id === place.tool}
            onclick={() => (place.tool = tool.id === place.tool ? '' : tool.id)}
          >
            <span class="row">
              <span class="name clip">{tool.name}</span>
              {#if tone}<span class={['badge', tone]}>{tone === 'bad' ? 'Broken' : 'Check'}</span>{/if}
              {#if tool.outsideWrap}<span class="badge">Outside the wrap</span>{/if}
              {#if tool.unreviewed}<span class="badge warn">Review</span>{/if}
              {#if tool.hot}<span class="badge accent">Hot</span>{/if}
              {#if tool.hidden}<span class="badge">Hidden</span>{/if}
            </span>
            <span class="muted small clip summary">{tool.summary || 'No description'}</span>
          </button>
          <Switch on={tool.enabled} label="Enable {tool.name}" set={(enabled) => setDials({ enabled }, [tool.key])} />
        </li>
      {/each}
    </ul>
    {#if found.value.removedBuiltins.length > 0 && rows.length >= found.value.found}
      <p class="muted small missing">
        Removed built-ins: {list(found.value.removedBuiltins)}.
        <button class="link" onclick={() => restore().catch(failure)}>Restore</button>
      </p>
    {/if}
    {#if rows.length === 0 && !filter.text && findingsOf('file').length > 0}
      <Unreadable what="tools" />
    {:else if rows.length === 0}
      <Empty
        icon="search"
        title="No tool matches"
        text="Search as a model would, by what the tool does: “read a file”, “open an issue”."
      />
    {:else if rows.length < found.value.found}
      {#key rows.length}<div {@attach loadMore}></div>{/key}
    {/if}
  {/if}
</div>

{#if costs.length > 0}
  {const sizes = $derived([
    ...new Set(
      costs
        .map((cost) => cost.tokens)
        .sort((a, b) => a - b)
        .map(tokens),
    ),
  ])}
  <footer class="muted small">
    Sent each turn: an estimated <strong>{sizes[0]}{sizes.length > 1 ? ` to ${sizes.at(-1)}` : ''} tokens</strong>
  </footer>
{/if}

<style>
  .filters {
    padding: 12px var(--gutter) 8px;
  }
  .filters input {
    margin-right: 3px;
  }
  .filters :global(select.fit) {
    max-width: 130px;
    height: 26px;
    font-size: 12.5px;
  }
  .rows {
    display: flex;
    flex: 1;
    flex-direction: column;
    padding-bottom: 8px;
    overflow: auto;
  }
  .summary {
    display: block;
  }
  .missing {
    padding: 2px var(--gutter) 6px;
  }
  footer {
    flex: none;
    padding: 8px var(--gutter);
    border-top: 1px solid var(--line);
  }
  footer strong {
    color: var(--text);
  }
</style>
