<script lang="ts">
  import { failure } from '../lib/feedback.svelte.ts';
  import { list, moment } from '../lib/format.ts';
  import { Clients, type desktop } from '../lib/go.ts';
  import { live } from '../lib/live.svelte.ts';
  import CopyButton from '../ui/CopyButton.svelte';
  import Notice from '../ui/Notice.svelte';
  import Page from '../ui/Page.svelte';
  import Section from '../ui/Section.svelte';
  import ChangeDialog, { type Intent } from './ChangeDialog.svelte';
  import ClientRow from './ClientRow.svelte';
  import Profiles from './Profiles.svelte';

  const { clients }: { clients: desktop.ClientList } = $props();
  const installed = $derived(clients.clients.filter((client) => client.state !== 'not installed'));
  const absent = $derived(clients.clients.filter((client) => client.state === 'not installed'));
  const fresh = $derived(clients.new.filter((offer) => offer.servers.length === 0));
  const snippet = live([], Clients.Snippet);
  const profiles = live(['home'], Clients.Profiles);
  const sessions = live(['clients'], Clients.Sessions);
  let intent = $state.raw<Intent>();
</script>

{#snippet offering(text: string, label: string, offered: Intent)}
  <Notice tone="info" {text}>
    {#snippet action()}
      <button class="quiet" onclick={() => Clients.MarkOffered().catch(failure)}>Not now</button>
      <button class="primary" onclick={() => (intent = offered)}>{label}</button>
    {/snippet}
  </Notice>
{/snippet}

<Page title="Clients" about="The AI apps that reach your tools through ToolFunnel.">
  {#if fresh.length > 0}
    {const names = $derived(list(fresh.map((offer) => offer.name)))}
    {const ids = $derived(fresh.map((offer) => offer.client))}
    {@render offering(`New on this computer: ${names}.`, 'Connect', {
      action: 'connect',
      title: `Connect ${names}`,
      ids,
    })}
  {/if}
  {#each clients.new.filter((offer) => offer.servers.length > 0) as { client, name, servers } (client)}
    {@render offering(`New in ${name}, and not gated: ${list(servers)}.`, 'Put in place', {
      action: 'wrap',
      title: `Put the new servers of ${name} in place`,
      ids: [client],
      only: servers,
    })}
  {/each}

  <Section title="On this computer">
    <ul class="card">
      {#each installed as client (client.id)}
        <ClientRow {client} ask={(chosen) => (intent = chosen)} />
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
