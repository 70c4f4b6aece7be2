<script lang="ts">
  import AuthTab from '../auth/AuthTab.svelte';
  import ClientsTab from '../clients/ClientsTab.svelte';
  import Welcome, { firstRun } from '../clients/Welcome.svelte';
  import HooksTab from '../hooks/HooksTab.svelte';
  import { failure } from '../lib/feedback.svelte.ts';
  import { App, Clients, EventsOn, OnFileDrop, Settings, Upstreams } from '../lib/go.ts';
  import { current, findingsEverywhere } from '../lib/health.svelte.ts';
  import { live } from '../lib/live.svelte.ts';
  import { place, tabs, type Tab } from '../lib/navigation.svelte.ts';
  import LogsTab from '../logs/LogsTab.svelte';
  import SecretDialog from '../settings/SecretDialog.svelte';
  import SettingsTab from '../settings/SettingsTab.svelte';
  import ToolsTab from '../tools/ToolsTab.svelte';
  import Findings from '../ui/Findings.svelte';
  import Notice from '../ui/Notice.svelte';
  import UpstreamsTab from '../upstreams/UpstreamsTab.svelte';
  import Approvals from './Approvals.svelte';
  import Feedback from './Feedback.svelte';
  import Sidebar from './Sidebar.svelte';

  const liveStatus = live(['home', 'clients'], App.Status);
  const liveClients = live(['home'], Clients.List);
  const status = $derived(liveStatus.value);
  const clients = $derived(liveClients.value);

  $effect.pre(() => {
    current.findings = status?.findings ?? [];
  });

  // The first run is decided once, since it goes on to show its proof after it has been recorded.
  let welcoming = $state<boolean>();
  $effect(() => {
    welcoming ??= clients?.firstRun;
  });

  const inDialog = () => document.querySelector('dialog[open]') !== null;

  function go(tab: Tab) {
    if (welcoming) Clients.MarkOffered().catch(failure);
    welcoming = false;
    place.tab = tab;
  }

  function shortcut(event: KeyboardEvent) {
    if (!(event.ctrlKey || event.metaKey) || event.altKey || inDialog()) return;
    const tab = tabs[Number(event.key) - 1];
    if (tab) go(tab);
    else if (event.key === 'f') document.querySelector<HTMLElement>('input[type=search]')?.focus();
    else return;
    event.preventDefault();
  }

  // The second click of a double click would land on whatever the first has put there, which nobody has read.
  function dropRepeat(event: MouseEvent) {
    if (event.detail < 2 || !(event.target as Element).closest('button')) return;
    event.preventDefault();
    event.stopPropagation();
  }

  const remedies = () => [{ label: 'Open folder', act: () => Settings.OpenHome().catch(failure) }];

  // The view would otherwise leave the page for whatever is dropped on it.
  const stay = (event: DragEvent) => event.preventDefault();

  EventsOn('failure', failure);
  OnFileDrop((_x, _y, [file]) => {
    if (!file || inDialog()) return;
    go(/(\.mcpb|\.dxt|server\.json)$/i.test(file) ? 'upstreams' : 'tools');
    place.droppedFile = file;
  }, false);
</script>

<svelte:window onclickcapture={dropRepeat} onkeydown={shortcut} ondragover={stay} ondrop={stay} />

{#if status && clients}
  {const broken = $derived(findingsEverywhere().filter(({ kind }) => kind !== 'pause'))}
  <div class="window">
    <Sidebar {status} newClients={clients.new.length} current={welcoming ? undefined : place.tab} {go} />
    <main>
      {#if status.paused || status.wrapped || broken.length > 0}
        <div class="stack tight banners">
          <Findings findings={broken} {remedies} />
          {#if status.paused}
            {const own = $derived(
              status.pauseClientTools ? 'So are guarded clients’ own tools.' : 'Their own shell and edits go on.',
            )}
            <Notice tone="warn" text="Paused. Every client’s calls are refused. {own}">
              {#snippet action()}<button onclick={() => App.SetPaused(false).catch(failure)}>Resume</button>{/snippet}
            </Notice>
          {/if}
          {#if status.wrapped}
            <Notice tone="info" text="Clients see only {status.wrapped}, which ToolFunnel stands in for.">
              {#snippet action()}<button onclick={() => Upstreams.Unwrap().catch(failure)}>Unwrap</button>{/snippet}
            </Notice>
          {/if}
        </div>
      {/if}
      {#if welcoming || (place.tab === 'clients' && (firstRun.busy || firstRun.report))}
        <Welcome found={clients.clients} {status} {go} />
      {:else if place.tab === 'tools'}
        <ToolsTab wrapped={status.wrapped} userDir={status.userDir} />
      {:else if place.tab === 'upstreams'}
        <UpstreamsTab />
      {:else if place.tab === 'hooks'}
        <HooksTab {status} />
      {:else if place.tab === 'clients'}
        <ClientsTab {clients} />
      {:else if place.tab === 'logs'}
        <LogsTab {status} />
      {:else if place.tab === 'auth'}
        <AuthTab {status} />
      {:else}
        <SettingsTab {status} />
      {/if}
    </main>
  </div>
{/if}
{#if place.secret}<SecretDialog name={place.secret} close={() => (place.secret = '')} />{/if}
<Feedback />
<Approvals />

<style>
  .window {
    display: flex;
    height: 100%;
  }
  main {
    display: flex;
    flex: 1;
    flex-direction: column;
    min-width: 0;
  }
  .banners {
    flex: none;
    max-height: 35%;
    padding: 12px var(--gutter) 0;
    overflow: auto;
  }
</style>
