<script module lang="ts">
  import { Job } from '../lib/job.svelte.ts';

  // It is kept here so that a first fetch goes on while the dialog is closed.
  const updating = new Job('update the registry');
  let underWay: Promise<unknown> = Promise.resolve();
</script>

<script lang="ts">
  import { onMount } from 'svelte';
  import { pickServerFile, upgrade } from '../lib/actions.ts';
  import { failure } from '../lib/feedback.svelte.ts';
  import { count, moment, words } from '../lib/format.ts';
  import { Registry, type desktop } from '../lib/go.ts';
  import { live } from '../lib/live.svelte.ts';
  import Dialog from '../ui/Dialog.svelte';
  import ProblemNotice from '../ui/ProblemNotice.svelte';
  import Search from '../ui/Search.svelte';
  import { kindOf } from './kinds.ts';

  interface Props {
    install: (wanted: desktop.Wanted) => void;
    show: (id: string) => void;
    close: () => void;
  }
  const { install, show, close }: Props = $props();
  let query = $state('');
  const search = live(['home', 'progress'], () => Registry.Search(query));
  const found = $derived(search.value);

  function update() {
    if (!updating.busy) underWay = updating.start((job) => Registry.Update(job, query));
  }

  // A first fetch can take long. It is begun again, where it was, with the names that hold the typed word ahead of the rest.
  async function hurry() {
    if (!updating.busy || found?.updatedAt) return;
    await updating.stop();
    await underWay;
    update();
  }

  $effect(() => {
    const pause = query.trim().length < 3 ? undefined : setTimeout(hurry, 700);
    return () => clearTimeout(pause);
  });

  onMount(() => {
    Registry.Search('').then(({ fresh }) => fresh || update(), failure);
    return () => void Registry.Release();
  });

  async function openFile() {
    const file = await pickServerFile();
    if (file) install({ file });
  }

  const standing = $derived.by(() => {
    if (updating.busy) return `Fetching the registry… ${found?.fetched ? count(found.fetched, 'server') : ''}`;
    if (!found?.servers) return 'Nothing has been fetched yet';
    const servers = count(found.servers, 'server');
    return found.updatedAt ? `${servers}, as of ${moment(found.updatedAt)}` : `Only ${servers} so far`;
  });
</script>

<Dialog title="Browse the registry" width={760} {close}>
  <div class="row"><Search label="Search servers" bind:value={query} /></div>
  <ProblemNotice problem={updating.problem} tone={found?.servers ? 'warn' : 'bad'} />
  <div class="results">
    {#if found?.hits.length}
      <ul class="card" aria-label="Servers">
        {#each found.hits as hit (hit.name)}
          {const [publisher, name] = $derived(hit.name.split('/'))}
          <li class="row" aria-label={hit.name}>
            <div class="grow">
              <div class="row">
                <strong class="clip">{hit.title}</strong>
                {#if hit.status === 'deprecated'}<span class="badge warn">Deprecated</span>{/if}
                {#if hit.status === 'deleted'}<span class="badge bad">Deleted</span>{/if}
                {#if hit.outdated}<span class="badge accent">Upgrade</span>{:else if hit.installedAs.length > 0}<span
                    class="badge good"
                  >
                    Installed
                  </span>{/if}
                {#each words(hit.ways) as kind (kind)}<span class="badge">{kindOf(kind)}</span>{/each}
              </div>
              <p class="small wrap"><b>{publisher}</b><span class="muted">/{name} · {hit.version}</span></p>
              <p class="muted wrap">{hit.description}</p>
              {#if hit.statusMessage}<p class="warn small wrap">{hit.statusMessage}</p>{/if}
            </div>
            {#each hit.installedAs.slice(0, 1) as id (id)}
              <button type="button" aria-label="Show {id}" onclick={() => show(id)}>Show</button>
            {/each}
            {#if hit.outdated}
              <button
                type="button"
                aria-label="Upgrade {hit.outdated}"
                onclick={() => upgrade(hit.outdated, '--to', hit.upgrade)}
              >
                Upgrade…
              </button>
            {:else if hit.status !== 'deleted'}
              <button
                type="button"
                aria-label="Install {hit.name}"
                onclick={() => install({ name: hit.name, second: true })}
              >
                Install…
              </button>
            {/if}
          </li>
        {/each}
      </ul>
      {#if found.total > found.hits.length}
        <p class="muted small">The best {found.hits.length} of {found.total.toLocaleString()}. More words narrow it.</p>
      {/if}
    {:else if query.trim()}
      <p class="muted">{found?.updatedAt ? 'No server matches. Try other words.' : 'No server matches so far.'}</p>
    {:else}
      <p class="muted">
        Type a product’s name, or what the server should do. Anyone can publish one, so look at who did: that is the
        part of its name before the slash.
      </p>
    {/if}
  </div>
  {#snippet buttons(cancel)}
    <span class="muted small clip" role="status" title={found?.url}>{standing}</span>
    <button type="button" class="link small" onclick={updating.busy ? updating.stop : update}>
      {updating.busy ? 'Stop' : 'Update'}
    </button>
    <span class="grow"></span>
    <button type="button" onclick={() => openFile().catch(failure)}>Open a bundle…</button>
    <button type="button" onclick={cancel}>Close</button>
  {/snippet}
</Dialog>

<style>
  .results {
    height: min(430px, 100vh - 290px);
    overflow: auto;
  }
  .results > p {
    padding: 12px 2px;
  }
  b {
    font-weight: 560;
  }
</style>
