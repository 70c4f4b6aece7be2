<script module lang="ts">
  import type { clients } from '../lib/go.ts';
  import { Job } from '../lib/job.svelte.ts';

  /** It is kept here so that the work goes on, and its report stays, while the person looks at the tabs. */
  export const firstRun = new Job<clients.Report>('first run');
  /** The servers that were slow get their own move, once the others are connected. */
  const slowRun = new Job<clients.Report>('slow servers');
</script>

<script lang="ts">
  import { SvelteSet } from 'svelte/reactivity';
  import logo from '../../../build/appicon.svg';
  import { failure } from '../lib/feedback.svelte.ts';
  import { count } from '../lib/format.ts';
  import { App, Clients, History, Logs, type desktop } from '../lib/go.ts';
  import { live } from '../lib/live.svelte.ts';
  import type { Tab } from '../lib/navigation.svelte.ts';
  import { attempt, textOf } from '../lib/problem.ts';
  import { outcomes } from '../logs/outcomes.ts';
  import Check from '../ui/Check.svelte';
  import CopyButton from '../ui/CopyButton.svelte';
  import Notice from '../ui/Notice.svelte';
  import Progress from '../ui/Progress.svelte';
  import Section from '../ui/Section.svelte';
  import QuitFirst from './QuitFirst.svelte';
  import Results from './Results.svelte';
  import Servers from './Servers.svelte';

  const { found, status, go }: { found: clients.Status[]; status: desktop.Status; go: (tab: Tab) => void } = $props();
  const installed = $derived(found.filter((client) => client.state !== 'not installed'));
  const declined = new SvelteSet<string>();
  const chosen = $derived(installed.map(({ id }) => id).filter((id) => !declined.has(id)));
  let askDestructive = $state(true);
  let startAtLogin = $state(true);
  let keepHistory = $state(false);
  const done = $derived(firstRun.report);
  const connected = $derived(found.some(({ state }) => state === 'connected'));
  const obstacle = $derived(
    status.paused
      ? 'ToolFunnel is paused, so calls are refused.'
      : status.refusal
        ? 'A config file is broken, so calls are refused.'
        : '',
  );
  const [title, about] = $derived(
    !done
      ? ['Welcome to ToolFunnel', 'One place for your tools and MCP servers, behind your own rules.']
      : connected
        ? ['Now try it', 'Restart a client, and ask it for something.']
        : ['No client is connected', 'Correct what stands below, and connect it under Clients.'],
  );

  const plan = live([], async () =>
    chosen.length > 0 && !done
      ? attempt(Clients.Change('first run plan', { action: 'move', ids: chosen, noAsk: !askDestructive }, true))
      : undefined,
  );
  const planned = $derived(plan.value?.answer);
  const proof = live(['calls'], Logs.Proof);
  const servers = $derived.by(() => {
    const later = (server: clients.Server) =>
      slowRun.report?.servers.find(({ client, name }) => client === server.client && name === server.name);
    return (done?.servers ?? []).map((server) => (server.moved ? server : (later(server) ?? server)));
  });
  // Not every client is shown the demo tools.
  const moved = $derived(servers.find((server) => server.moved));
  const prompt = $derived(
    moved ? `Try a harmless tool of ${moved.id}, through ToolFunnel.` : 'Use ToolFunnel to make me a UUID.',
  );

  function serversOf({ id }: clients.Status): string {
    const names = planned?.servers.filter((server) => server.client === id).map((server) => server.name) ?? [];
    return names.length > 0 ? `${count(names.length, 'server')}: ${names.join(', ')}` : '';
  }

  async function setUp(job: string) {
    // The guard is in place before any server leaves its client's own prompts.
    if (askDestructive) await App.SetAskDestructive(true);
    const change = { action: 'move', ids: chosen, noAsk: !askDestructive };
    const { report, slow } = await Clients.MoveQuickly(job, change);
    if (slow.length > 0) void slowRun.start((job) => Clients.Change(job, { ...change, only: slow }, false));
    await Clients.MarkOffered();
    if (keepHistory) await History.Enable(true).catch(failure);
    if (startAtLogin) await App.SetStartAtLogin(true).catch(failure);
    return report;
  }

  function leave() {
    if (!slowRun.busy) firstRun.report = undefined;
    go('tools');
  }
</script>

<div class="scroller">
  <div class="stack loose welcome">
    <header class="row">
      <img src={logo} alt="" width="56" height="56" />
      <div>
        <h1>{title}</h1>
        <p class="muted">{about}</p>
      </div>
    </header>
    {#if done}
      <div class="stack">
        {#if connected}
          {const call = $derived(proof.value)}
          {const works = $derived(!obstacle && ['ran', 'approved'].includes(call?.outcome ?? ''))}
          <div class="card">
            <div class="row"><span class="grow">“{prompt}”</span><CopyButton text={prompt} what="the prompt" /></div>
            <div class="row" role="status">
              <span class={['dot', works ? 'good' : call || obstacle ? 'bad' : 'warn']}></span>
              {#if obstacle}
                <span>{obstacle}</span>
              {:else if works}
                <span class="wrap"><strong>It works.</strong> {call?.client} just called {call?.subject}.</span>
              {:else if call}
                <span class="wrap">
                  <strong>{outcomes[call.outcome]?.[0]}:</strong>
                  {call.client} reached ToolFunnel, but its call of {call.subject} did not succeed. {call.detail}
                </span>
              {:else}
                <span class="muted">Waiting for the first call…</span>
              {/if}
            </div>
          </div>
        {/if}
        <Results results={done.clients} done />
        {#if slowRun.busy}
          <Section
            title="Still trying"
            about="These are slow to start. Each moves once it answers, and works in its client meanwhile."
          >
            <Progress job={slowRun.name} />
          </Section>
        {/if}
        <Notice text={slowRun.error} />
        <Servers servers={slowRun.busy ? servers.filter((server) => server.moved) : servers} from={done.clients} done />
      </div>
    {:else if firstRun.busy}
      <Section title="Trying each server" about="One that is skipped, or does not answer, stays in its client.">
        <Progress job={firstRun.name} />
      </Section>
    {:else if installed.length === 0}
      <Notice
        tone="info"
        text="No AI client was found on this computer. You can add tools and servers now, and connect a client under Clients later."
      />
    {:else}
      <Section
        title="Found on this computer"
        about="Their servers move behind ToolFunnel, and go back if you disconnect."
      >
        <div class="card">
          {#each installed as client (client.id)}
            <Check
              label={client.name}
              hint={client.problem || serversOf(client)}
              bind:checked={
                () => !declined.has(client.id), (on) => (on ? declined.delete(client.id) : declined.add(client.id))
              }
            />
          {/each}
        </div>
        {#if planned}
          <QuitFirst results={planned.clients} />
          <details>
            <summary class="small">Show what will change</summary>
            <div class="stack">
              <Servers servers={planned.servers} from={planned.clients} /><Results results={planned.clients} />
            </div>
          </details>
        {/if}
      </Section>
      <div class="stack">
        <Check
          label="Ask before destructive tools"
          hint="Moved tools no longer meet a client’s own prompts, so ToolFunnel asks instead."
          bind:checked={askDestructive}
        />
        <Check
          label="Keep a history of calls"
          hint="With their arguments, on this computer, so that you can try a rule on them."
          bind:checked={keepHistory}
        />
        <Check label="Start at login" hint="It waits in the tray, ready to ask." bind:checked={startAtLogin} />
      </div>
    {/if}
    <Notice text={firstRun.error || textOf(plan.value?.problem)} />
  </div>
</div>
<footer class="row">
  {#if done || installed.length === 0}
    <button class="primary" onclick={leave}>See your tools</button>
  {:else}
    <span class="grow muted small">
      {firstRun.busy ? 'Checking that each server answers…' : 'Each file is backed up first.'}
    </span>
    {#if firstRun.busy}<button onclick={firstRun.stop}>Stop</button>{:else}<button class="quiet" onclick={leave}>
        Skip
      </button>{/if}
    <button class="primary" disabled={firstRun.busy || chosen.length === 0} onclick={() => firstRun.start(setUp)}>
      {planned?.servers.length ? 'Connect and import' : 'Connect'}
    </button>
  {/if}
</footer>

<style>
  .scroller {
    display: flex;
    flex: 1;
    padding: 24px var(--gutter);
    overflow: auto;
  }
  .welcome {
    width: 100%;
    max-width: 560px;
    margin: auto;
  }
  header {
    gap: 14px;
  }
  footer {
    justify-content: flex-end;
    padding: 12px max(var(--gutter), 50% - 280px);
    border-top: 1px solid var(--line);
  }
</style>
