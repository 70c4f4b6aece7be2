<script lang="ts">
  import logo from '../../../build/appicon.svg';
  import { count } from '../lib/format.ts';
  import { App, type desktop } from '../lib/go.ts';
  import { findingsAt, toneOf } from '../lib/health.svelte.ts';
  import { tabs, type Tab } from '../lib/navigation.svelte.ts';
  import Icon from '../ui/Icon.svelte';
  import Switch from '../ui/Switch.svelte';

  interface Props {
    status: desktop.Status;
    newClients: number;
    current?: Tab;
    go: (tab: Tab) => void;
  }
  const { status, newClients, current, go }: Props = $props();

  const [standing, tone] = $derived(
    status.refusal
      ? ['Refusing', 'bad']
      : status.paused
        ? ['Paused', 'warn']
        : ['Serving', findingsAt('hooks').some(({ level }) => level === 'problem') ? 'warn' : 'good'],
  );
</script>

<aside>
  <div class="row brand"><img src={logo} alt="" width="28" height="28" />ToolFunnel</div>
  <nav aria-label="Tabs">
    {#each tabs as tab (tab)}
      {const notices = $derived(findingsAt(tab))}
      <button class="quiet" aria-current={current === tab ? 'page' : undefined} onclick={() => go(tab)}>
        <Icon name={tab} size={18} />
        <span class="grow">{tab.charAt(0).toUpperCase() + tab.slice(1)}</span>
        {#if notices.length > 0}
          <span
            class={['badge', toneOf(notices)]}
            role="img"
            aria-label={count(notices.length, 'notice')}
            title={notices.map(({ subject, problem }) => `${subject}: ${problem?.message}`).join('\n')}
          >
            {notices.length}
          </span>
        {:else if tab === 'clients' && newClients > 0}
          <span class="badge accent">New</span>
        {/if}
      </button>
    {/each}
  </nav>
  {#if !status.hasTray}
    <button class="quiet" onclick={App.Quit}><Icon name="quit" size={18} /><span class="grow">Quit</span></button>
  {/if}
  <div class="row state">
    <div class="grow">
      <div class="row"><span class={['dot', tone]}></span><strong>{standing}</strong></div>
      <div class="muted small clip" title={status.clients.join(', ')}>
        {status.clients.length > 0 ? count(status.clients.length, 'client') : 'No clients'}
      </div>
    </div>
    <Switch on={!status.paused} label="Serve calls" set={(on) => App.SetPaused(!on)} />
  </div>
</aside>

<style>
  aside {
    display: flex;
    flex: none;
    flex-direction: column;
    gap: 8px;
    width: 200px;
    padding: 16px 10px 10px;
    border-right: 1px solid var(--line);
    background: var(--side);
  }
  .brand {
    padding: 2px 5px 10px;
    font-size: 15px;
    font-weight: 650;
  }
  nav {
    display: flex;
    flex: 1;
    flex-direction: column;
    gap: 2px;
  }
  button {
    gap: 10px;
    height: 33px;
    padding: 0 9px;
    color: var(--muted);
    text-align: left;
  }
  button[aria-current] {
    background-color: var(--accent-wash);
    color: var(--accent);
  }
  button:not([aria-current]) .grow {
    color: var(--text);
  }
  .state {
    padding: 9px 11px;
    border: 1px solid var(--line);
    border-radius: 10px;
    background: var(--page);
  }

  @media (max-width: 900px) {
    aside {
      width: 186px;
    }
  }
</style>
