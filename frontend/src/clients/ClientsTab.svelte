<script lang="ts">
  import { failure } from '../lib/feedback.svelte.ts';
  import { count, list, moment } from '../lib/format.ts';
  import { Clients, type clients as model, type desktop } from '../lib/go.ts';
  import { findingsOf, toneOf } from '../lib/health.svelte.ts';
  import { live } from '../lib/live.svelte.ts';
  import { textOf, type Problem } from '../lib/problem.ts';
  import CopyButton from '../ui/CopyButton.svelte';
  import Message from '../ui/Message.svelte';
  import Notice from '../ui/Notice.svelte';
  import Page from '../ui/Page.svelte';
  import Section from '../ui/Section.svelte';
  import ChangeDialog, { type Intent } from './ChangeDialog.svelte';
  import Profiles from './Profiles.svelte';

  const { clients }: { clients: desktop.ClientList } = $props();
  const installed = $derived(clients.clients.filter((client) => client.state !== 'not installed'));
  const absent = $derived(clients.clients.filter((client) => client.state === 'not installed'));
  const fresh = $derived(installed.filter((client) => clients.new.includes(client.id)));
  const snippet = live([], Clients.Snippet);
  const profiles = live(['home'], Clients.Profiles);
  const sessions = live(['clients'], Clients.Sessions);
  const curedByRepair = ['program-gone', 'variables-withheld', 'limit-too-short'];
  const hasButton = (problem?: Problem) =>
    [...curedByRepair, 'entry-gone', 'no-profile', 'partly-connected', 'unasked'].includes(problem?.code ?? '');
  let intent = $state.raw<Intent>();

  function ask(action: Intent['action'], title: string, client: model.Status) {
    intent = { action, title, ids: [client.id], client };
  }
</script>

<Page title="Clients" about="The AI apps that reach your tools through ToolFunnel.">
  {#if fresh.length > 0}
    {const names = $derived(list(fresh.map((client) => client.name)))}
    <Notice tone="info" text="New on this computer: {names}.">
      {#snippet action()}
        <button class="quiet" onclick={() => Clients.MarkOffered().catch(failure)}>Not now</button>
        <button
          class="primary"
          onclick={() => (intent = { action: 'connect', title: `Connect ${names}`, ids: clients.new })}
        >
          Connect
        </button>
      {/snippet}
    </Notice>
  {/if}

  <Section title="On this computer">
    <ul class="card">
      {#each installed as client (client.id)}
        {const connected = $derived(client.state === 'connected')}
        {const stale = $derived(client.state === 'needs repair')}
        {const codes = $derived((client.problems ?? []).map(({ code }) => code))}
        {const findings = $derived(findingsOf('client', client.id))}
        <li class="row" aria-label={client.name}>
          <span class={['dot', toneOf(findings) ?? { good: connected }]}></span>
          <div class="grow">
            <strong>{client.name}</strong>
            <p class="muted small wrap" title={client.files.join('\n')}>
              {[
                connected ? 'Connected' : stale ? 'Needs repair' : 'Not connected',
                client.profile && `profile ${client.profile}`,
                client.servers > 0 && `${count(client.servers, 'server')} of its own`,
              ]
                .filter(Boolean)
                .join(' · ')}
            </p>
            {#each findings as finding, i (i)}<p class={['small', toneOf([finding])]}>
                <Message
                  text={hasButton(finding.problem) ? (finding.problem?.message ?? '') : textOf(finding.problem)}
                />
              </p>{/each}
            {#if client.betterSurface}<p class="muted small">
                The surface {client.betterSurface} suits it better than {client.surface}.
              </p>{/if}
            {#if client.approvable}<p class="muted small">
                ToolFunnel asks before writes, so {client.name} need not ask too.
              </p>{/if}
          </div>
          {#if client.servers > 0}<button onclick={() => ask('import', `Import the servers of ${client.name}`, client)}>
              Import…
            </button>{/if}
          {#if codes.some((code) => curedByRepair.includes(code))}
            <button class="primary" onclick={() => ask('repair', `Repair ${client.name}`, client)}>Repair</button>
          {:else if !connected || codes.includes('partly-connected') || codes.includes('other-home')}
            <button class="primary" onclick={() => ask('connect', `Connect ${client.name}`, client)}>Connect</button>
          {:else}
            <button onclick={() => ask('connect', `How ${client.name} is connected`, client)}>Change…</button>
          {/if}
          {#if connected || stale || codes.includes('entry-gone')}<button
              onclick={() => ask('disconnect', `Disconnect ${client.name}`, client)}
            >
              Disconnect
            </button>{/if}
        </li>
      {:else}
        <li class="muted">No client was found. Install one, and it shows up here.</li>
      {/each}
    </ul>
    <details open={installed.length === 0}>
      <summary class="small">Another client</summary>
      <div class="stack tight">
        <p class="muted small">
          ToolFunnel also looks for {list(absent.map((client) => client.name))}. For any other, paste this into its MCP
          settings.
        </p>
        <div class="row">
          <pre class="grow">{snippet.value}</pre>
          <CopyButton text={snippet.value ?? ''} what="the entry" />
        </div>
      </div>
    </details>
  </Section>

  {#if sessions.value?.length}
    <Section title="Running now">
      <ul class="card">
        {#each sessions.value as session (session.id)}
          <li class="row">
            <span class="dot good"></span>
            <div class="grow">
              <strong class="wrap">{session.name}</strong>
              <p class="muted small clip">{session.transport === 'http' ? 'Over HTTP' : session.projectDir}</p>
            </div>
            {#if session.profile}<span class="badge clip" title={session.profile}>{session.profile}</span>{/if}
            <span class="muted small">since {moment(session.since)}</span>
          </li>
        {/each}
      </ul>
    </Section>
  {/if}

  <Profiles profiles={profiles.value ?? []} />
</Page>

{#if intent}<ChangeDialog {intent} close={() => (intent = undefined)} />{/if}
