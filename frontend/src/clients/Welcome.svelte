<script module lang="ts">
  import type { desktop } from '../lib/go.ts';
  import { Job } from '../lib/job.svelte.ts';

  /** It is kept here so that its report stays while the person looks at the tabs. Go knows the job by this name. */
  export const firstRun = new Job<desktop.SetupReport>('first run');
</script>

<script lang="ts">
  import { SvelteMap, SvelteSet } from 'svelte/reactivity';
  import logo from '../../../build/appicon.svg';
  import { list } from '../lib/format.ts';
  import { Clients, type clients } from '../lib/go.ts';
  import { live } from '../lib/live.svelte.ts';
  import type { Tab } from '../lib/navigation.svelte.ts';
  import { attempt, textOf } from '../lib/problem.ts';
  import TokensInClear from '../settings/TokensInClear.svelte';
  import Check from '../ui/Check.svelte';
  import Notice from '../ui/Notice.svelte';
  import ProblemNotice from '../ui/ProblemNotice.svelte';
  import Progress from '../ui/Progress.svelte';
  import Section from '../ui/Section.svelte';
  import ChoiceRow from './ChoiceRow.svelte';
  import Proof from './Proof.svelte';
  import QuitFirst from './QuitFirst.svelte';
  import Results from './Results.svelte';
  import Servers from './Servers.svelte';

  const { found, status, go }: { found: clients.Status[]; status: desktop.Status; go: (tab: Tab) => void } = $props();
  const installed = $derived(found.filter((client) => client.state !== 'not installed'));
  const installedIds = $derived(installed.map(({ id }) => id).join());
  const declined = new SvelteSet<string>();
  const funnels = new SvelteMap<string, boolean>();
  const settings = $state({ askDestructive: false, keepHistory: false, startAtLogin: true });
  let guard = $state(false);
  const guardable = $derived(installed.filter(({ id, canGuard }) => canGuard && !declined.has(id)));
  const done = $derived(firstRun.report?.report);
  const choosing = $derived(!done && !firstRun.busy);
  const connected = $derived(found.some(({ state }) => state === 'connected'));
  const [title, about] = $derived(
    !done
      ? ['Welcome to ToolFunnel', 'One place for your tools and MCP servers, behind your own rules.']
      : connected
        ? ['Now try it', 'Restart a client, and ask it for something.']
        : ['No client is connected', 'Correct what stands below, and connect it under Clients.'],
  );

  const suggested = live([], async () => (installedIds && choosing ? attempt(Clients.Suggest()) : undefined));
  const choices = $derived(
    (suggested.value?.answer ?? [])
      .filter(({ client }) => !declined.has(client))
      .map((choice) => ({ ...choice, guard, funnel: funnels.get(choice.client) ?? choice.funnel })),
  );
  const plan = live([], async () => (choices.length > 0 ? attempt(Clients.PlanSetup(choices)) : undefined));
  const planned = $derived(plan.value?.answer);
  const gated = $derived(done?.clients.flatMap(({ servers = [] }) => servers).find(({ id }) => id));

  // The others have their line under their client.
  const needsAttention = ({ moved, notes, problems }: clients.Server) => !moved || notes?.length || problems?.length;

  function setUp() {
    const run = { ...settings, choices };
    return firstRun.start(() => Clients.Setup(run));
  }

  function leave(tab: Tab) {
    firstRun.report = undefined;
    go(tab);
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
        {#if connected}<Proof server={gated?.name} {status} />{/if}
        <ProblemNotice problem={firstRun.report?.problem} />
        <TokensInClear />
        <Results results={done.clients} done />
        <Servers servers={done.servers.filter(needsAttention)} from={done.clients} done />
      </div>
    {:else if firstRun.busy}
      <Section
        title="Setting up"
        about="A server goes into the funnel only once it answers there. Otherwise it stays in place."
      >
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
        about="Their servers come behind the gate. In place, each keeps its name and the client’s own controls. Disconnecting undoes it all."
      >
        <div class="card">
          {#each installed as client (client.id)}
            {const choice = $derived(choices.find((choice) => choice.client === client.id))}
            <ChoiceRow
              {client}
              {choice}
              placements={planned?.clients.find(({ id }) => id === client.id)?.servers ?? []}
              bind:chosen={
                () => !declined.has(client.id), (on) => (on ? declined.delete(client.id) : declined.add(client.id))
              }
              bind:funnel={() => choice?.funnel ?? false, (on) => funnels.set(client.id, on)}
            />
          {/each}
        </div>
        {#if planned}
          <QuitFirst results={planned.clients} />
          <details>
            <summary class="small">Show what will change</summary>
            <div class="stack">
              <Results results={planned.clients} />
            </div>
          </details>
        {/if}
      </Section>
      <div class="stack">
        {#if guardable.length > 0}
          <Check
            label="Guard their own shell and edits"
            hint="In {list(guardable.map(({ name }) => name))}, ask before a command that cannot be undone."
            bind:checked={guard}
          />
        {/if}
        <Check
          label="Ask before destructive tools"
          hint="In every client, and on top of the questions that it asks by itself."
          bind:checked={settings.askDestructive}
        />
        <Check
          label="Keep a history of calls"
          hint="With their arguments, on this computer, so that you can try a rule on them."
          bind:checked={settings.keepHistory}
        />
        <Check label="Start at login" hint="It waits in the tray, ready to ask." bind:checked={settings.startAtLogin} />
      </div>
    {/if}
    <Notice text={firstRun.error || textOf(suggested.value?.problem ?? plan.value?.problem)} />
  </div>
</div>
<footer class="row">
  {#if done || installed.length === 0}
    {#if done}<button onclick={() => leave('clients')}>See your clients</button>{/if}
    <button class="primary" onclick={() => leave('tools')}>See your tools</button>
  {:else}
    <span class="grow muted small">
      {choosing && !suggested.value ? 'Measuring what the funnel would save…' : 'Each file is backed up first.'}
    </span>
    {#if firstRun.busy}
      <button onclick={firstRun.stop}>Stop</button>
    {:else}
      <button class="quiet" onclick={() => leave('tools')}>Skip</button>
    {/if}
    <button class="primary" disabled={firstRun.busy || choices.length === 0} onclick={setUp}>Set up</button>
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
