<script lang="ts">
  import { failure } from '../lib/feedback.svelte.ts';
  import { count } from '../lib/format.ts';
  import { Registry, Upstreams, type desktop } from '../lib/go.ts';
  import { findingsOf, isBroken } from '../lib/health.svelte.ts';
  import { live } from '../lib/live.svelte.ts';
  import { place } from '../lib/navigation.svelte.ts';
  import Browse from '../registry/Browse.svelte';
  import Install from '../registry/Install.svelte';
  import Empty from '../ui/Empty.svelte';
  import Icon from '../ui/Icon.svelte';
  import Page from '../ui/Page.svelte';
  import Split from '../ui/Split.svelte';
  import Switch from '../ui/Switch.svelte';
  import Unreadable from '../ui/Unreadable.svelte';
  import PasteServer from './PasteServer.svelte';
  import { stateOf } from './states.ts';
  import UpstreamDetail from './UpstreamDetail.svelte';
  import UpstreamEditor from './UpstreamEditor.svelte';

  const upstreams = live(['home', 'clients'], Upstreams.List);
  const rows = $derived(upstreams.value ?? []);
  const current = $derived(rows.find((row) => row.id === place.upstream));

  // With nothing chosen, a wide window shows the one that most needed a person when the tab opened, and stays with it.
  let defaultId = $state('');
  const byDefault = $derived(rows.find((row) => row.id === defaultId));
  $effect.pre(() => {
    if (!byDefault)
      defaultId =
        (rows.find((row) => row.unreviewed > 0 || findingsOf('upstream', row.id).length > 0) ?? rows[0])?.id ?? '';
  });

  let opened = $state.raw<desktop.UpstreamDraft>();
  let pasting = $state(false);
  const origins = live(['home'], Registry.Origins);
  const originOf = (id: string) => (origins.value && Object.hasOwn(origins.value, id) ? origins.value[id] : undefined);

  function install(server: desktop.Wanted) {
    pasting = false;
    place.wanted = server;
  }

  function show(id: string) {
    place.upstreamDialog = undefined;
    place.upstream = id;
  }

  $effect(() => {
    if (!place.droppedFile) return;
    install({ file: place.droppedFile });
    place.droppedFile = '';
  });

  const add = () =>
    (opened = {
      id: '',
      description: '',
      transport: 'stdio',
      command: '',
      env: [],
      cwd: '',
      url: '',
      headers: [],
      project: '',
      base: '',
    });
  const edit = (id: string) => Upstreams.Draft(id).then((draft) => (opened = draft), failure);

  $effect(() => {
    if (place.upstreamDialog !== 'edit') return;
    place.upstreamDialog = undefined;
    place.wanted = undefined;
    void edit(place.upstream);
  });
</script>

{#snippet shown(upstream?: desktop.UpstreamRow)}
  {#each upstream ? [upstream] : [] as row (row.id)}<UpstreamDetail
      upstream={row}
      origin={originOf(row.id)}
      edit={() => edit(row.id)}
    />{/each}
{/snippet}

<Page title="Upstreams" about="Your MCP servers." fills>
  {#snippet actions()}
    <button onclick={() => (place.upstreamDialog = 'browse')}>Browse…</button>
    <button onclick={() => (pasting = true)}>Paste a snippet…</button>
    <button class="primary" onclick={add}><Icon name="add" />Add server</button>
  {/snippet}
  {#if upstreams.value?.length === 0 && isBroken('expose.json')}
    <Unreadable what="servers" />
  {:else if upstreams.value?.length === 0}
    <Empty
      icon="upstreams"
      title="No servers yet"
      text="Add an MCP server once, and every client has it. Find one in the registry, paste a README’s snippet, or drop an .mcpb bundle here."
    >
      <button class="primary" onclick={() => (place.upstreamDialog = 'browse')}>Browse the registry</button>
      <button onclick={() => (pasting = true)}>Paste a snippet</button>
      <button onclick={() => (place.tab = 'clients')}>Import from a client</button>
    </Empty>
  {:else}
    <Split noun="upstreams" listShare="32%" bind:selected={() => current?.id ?? '', (id) => (place.upstream = id)}>
      {#snippet list()}
        <ul aria-label="Upstreams">
          {#each rows as row, i (i)}
            {const state = $derived(stateOf(row))}
            {const origin = $derived(originOf(row.id))}
            <li
              class={['entry', { current: row === current, implied: !current && row === byDefault, off: !row.enabled }]}
            >
              <span class={['dot', state.tone]}></span>
              <button class="bare grow" aria-current={row === current} onclick={() => (place.upstream = row.id)}>
                <span class="row">
                  <span class="name clip">{row.id}</span>{#if row.unreviewed > 0}<span class="badge warn">
                      Review
                    </span>{/if}
                  {#if row.inPlace.length > 0}<span class="badge">In place</span>{/if}
                  {#if origin?.status === 'deleted'}
                    <span class="badge bad">Deleted</span>
                  {:else if origin?.status === 'deprecated'}
                    <span class="badge warn">Deprecated</span>
                  {:else if origin?.upgrade}
                    <span class="badge accent">Upgrade</span>
                  {/if}
                </span>
                <span class="muted small clip state">
                  {state.label}{row.tools > 0 ? ` · ${count(row.tools, 'tool')}` : ''}{row.copies > 0
                    ? ` · ${row.copies} copies`
                    : ''}
                </span>
              </button>
              <Switch on={row.enabled} label="Enable {row.id}" set={(on) => Upstreams.Enable(row.id, on)} />
            </li>
          {/each}
        </ul>
      {/snippet}
      {#snippet detail()}{@render shown(current)}{/snippet}
      {#snippet overview()}<div class="stack loose by-default">{@render shown(byDefault)}</div>{/snippet}
    </Split>
  {/if}
</Page>

{#if opened}<UpstreamEditor {opened} close={() => (opened = undefined)} />{/if}
{#if pasting}<PasteServer {install} close={() => (pasting = false)} />{/if}
{#if place.upstreamDialog === 'browse'}<Browse {install} {show} close={() => (place.upstreamDialog = undefined)} />{/if}
{#key place.wanted}{#if place.wanted}<Install
      wanted={place.wanted}
      {show}
      close={() => (place.wanted = undefined)}
    />{/if}{/key}

<style>
  ul {
    padding: 10px 0;
    overflow: auto;
  }
  .state {
    display: block;
  }
  .by-default {
    flex: none;
    width: 100%;
    max-width: 820px;
    margin: 0 auto;
  }

  @media (min-width: 961px) {
    .implied {
      background: var(--accent-wash);
    }
  }
</style>
