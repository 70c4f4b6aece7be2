<script lang="ts">
  import { SvelteSet } from 'svelte/reactivity';
  import logo from '../../../build/appicon.svg';
  import { messageOf, Task } from '../lib/feedback.svelte.ts';
  import { count } from '../lib/format.ts';
  import { App, Clients, Logs, type clients, type desktop } from '../lib/go.ts';
  import { live } from '../lib/live.svelte.ts';
  import type { Tab } from '../lib/navigation.svelte.ts';
  import Check from '../ui/Check.svelte';
  import CopyButton from '../ui/CopyButton.svelte';
  import Notice from '../ui/Notice.svelte';
  import Section from '../ui/Section.svelte';
  import Results from './Results.svelte';
  import Servers from './Servers.svelte';

  const { found, go }: { found: clients.Status[]; go: (tab: Tab) => void } = $props();
  const installed = $derived(found.filter((client) => client.state !== 'not installed'));
  const declined = new SvelteSet<string>();
  const chosen = $derived(installed.map(({ id }) => id).filter((id) => !declined.has(id)));
  let askDestructive = $state(true);
  let startAtLogin = $state(true);
  let done = $state.raw<clients.Report>();
  const working = new Task();

  const plan = live([], async () => (chosen.length > 0 && !done ? Clients.Change({ action: 'move', ids: chosen }, true).catch(messageOf) : undefined));
  const planned = $derived(typeof plan.value === 'string' ? undefined : plan.value);
  const firstCall = live<desktop.Record | null>(['calls'], Logs.FirstCall);
  const prompt = 'Use ToolFunnel to make me a UUID.';

  function serversOf({ id }: clients.Status): string {
    const names = planned?.servers.filter((server) => server.client === id).map((server) => server.name) ?? [];
    return names.length > 0 ? `${count(names.length, 'server')}: ${names.join(', ')}` : '';
  }

  async function setUp() {
    // The guard is in place before any server leaves its client's own prompts.
    if (askDestructive) await App.SetAskDestructive(true);
    done = await Clients.Change({ action: 'move', ids: chosen }, false);
    await Clients.MarkOffered();
    if (startAtLogin) await App.SetStartAtLogin(true);
  }
</script>

<div class="scroller">
  <div class="stack loose welcome">
    <header class="row">
      <img src={logo} alt="" width="56" height="56" />
      <div>
        <h1>{done ? 'Now try it' : 'Welcome to ToolFunnel'}</h1>
        <p class="muted">{done ? 'Restart a client, and ask it for something.' : 'One place for your tools and MCP servers, behind your own rules.'}</p>
      </div>
    </header>
    {#if done}
      <div class="stack">
        <div class="card">
          <div class="row"><span class="grow">“{prompt}”</span><CopyButton text={prompt} what="the prompt" /></div>
          <div class="row" role="status">
            <span class={['dot', firstCall.value ? 'good' : 'warn']}></span>
            {#if firstCall.value}
              <span class="wrap"><strong>It works.</strong> {firstCall.value.client} just called {firstCall.value.subject}.</span>
            {:else}
              <span class="muted">Waiting for the first call…</span>
            {/if}
          </div>
        </div>
        <Results results={done.clients} done />
        <Servers servers={done.servers} from={done.clients} done />
      </div>
    {:else if installed.length === 0}
      <Notice tone="info" text="No AI client was found on this computer. You can add tools and servers now, and connect a client under Clients later." />
    {:else}
      <Section title="Found on this computer" about="Their servers move behind ToolFunnel, and go back if you disconnect.">
        <div class="card">
          {#each installed as client (client.id)}
            <Check label={client.name} hint={client.problem || serversOf(client)} bind:checked={() => !declined.has(client.id), (on) => (on ? declined.delete(client.id) : declined.add(client.id))} />
          {/each}
        </div>
        {#if planned}
          <details>
            <summary class="small">Show what will change</summary>
            <div class="stack"><Servers servers={planned.servers} from={planned.clients} /><Results results={planned.clients} /></div>
          </details>
        {/if}
      </Section>
      <div class="stack">
        <Check label="Ask before destructive tools" hint="Moved tools no longer meet a client’s own prompts, so ToolFunnel asks instead." bind:checked={askDestructive} />
        <Check label="Start at login" hint="It waits in the tray, ready to ask." bind:checked={startAtLogin} />
      </div>
    {/if}
    <Notice text={working.error || (typeof plan.value === 'string' ? plan.value : '')} />
  </div>
</div>
<footer class="row">
  {#if done || installed.length === 0}
    <button class="primary" onclick={() => go('tools')}>See your tools</button>
  {:else}
    <span class="grow muted small">{working.busy ? 'Checking that each server answers…' : 'Each file is backed up first.'}</span>
    <button class="quiet" disabled={working.busy} onclick={() => go('tools')}>Skip</button>
    <button class="primary" disabled={working.busy || chosen.length === 0} onclick={() => working.run(setUp)}>{planned?.servers.length ? 'Connect and import' : 'Connect'}</button>
  {/if}
</footer>

<style>
  .scroller { display: flex; flex: 1; padding: 24px var(--gutter); overflow: auto; }
  .welcome { width: 100%; max-width: 560px; margin: auto; }
  header { gap: 14px; }
  footer { justify-content: flex-end; padding: 12px max(var(--gutter), 50% - 280px); border-top: 1px solid var(--line); }
</style>
