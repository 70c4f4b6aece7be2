<script lang="ts">
  import ChangeDialog from '../clients/ChangeDialog.svelte';
  import { failure, Task } from '../lib/feedback.svelte.ts';
  import { count } from '../lib/format.ts';
  import { App, Settings, type desktop, type doctor } from '../lib/go.ts';
  import { live } from '../lib/live.svelte.ts';
  import CopyButton from '../ui/CopyButton.svelte';
  import Message from '../ui/Message.svelte';
  import Notice from '../ui/Notice.svelte';
  import Page from '../ui/Page.svelte';
  import Section from '../ui/Section.svelte';
  import Setting from '../ui/Setting.svelte';
  import Secrets from './Secrets.svelte';
  import Value from './Value.svelte';

  const { status }: { status: desktop.Status } = $props();
  const settings = live(['home'], Settings.Values);
  const checking = new Task();
  let findings = $state.raw<doctor.Finding[]>();
  let leaving = $state(false);
</script>

<Page title="Settings" about="ToolFunnel {status.version}">
  {#if settings.value}
    {const now = $derived(settings.value)}
    <Section title="General">
      <div class="card">
        <Setting label="Start at login" hint="It waits in the tray, ready to ask." on={status.startAtLogin} set={App.SetStartAtLogin} />
        <Setting label="Ask before destructive tools" hint="Any upstream tool that does not say that it is read-only or harmless." on={status.askDestructive} set={App.SetAskDestructive} />
        <Setting label="Audit log" hint="Keep calls, decisions and changes in a file." on={status.auditLog} set={App.SetAuditLog} />
        <Setting label="Config home" hint={status.home}>
          <CopyButton text={status.home} what="the path" />
          <button onclick={() => Settings.OpenHome().catch(failure)}>Open folder</button>
        </Setting>
      </div>
    </Section>

    <Section title="Limits and ports">
      <div class="card">
        <Value label="Stop idle upstreams after" hint="The next call starts one again." unit="seconds" placeholder="Never" value={now.idleStopSeconds ?? 0} set={(idleStopSeconds) => Settings.Set({ idleStopSeconds })} />
        <Value label="Cut results longer than" hint="The model can page or search the rest." unit="characters" placeholder="Never" value={now.maxResultChars ?? 0} set={(maxResultChars) => Settings.Set({ maxResultChars })} />
        <Value label="HTTP port" value={now.httpPort ?? 0} set={(httpPort) => Settings.Set({ httpPort })} />
        <Setting label="Serve older clients" hint="Those that speak an MCP revision from before 2026." on={now.serveLegacy} set={(serveLegacy) => Settings.Set({ serveLegacy })} />
      </div>
    </Section>

    <Section title="Identity">
      <div class="card">
        <Value label="Name shown to clients" placeholder="toolfunnel" value={now.serverName ?? ''} set={(serverName) => Settings.Set({ serverName })} />
        <Value label="Version shown to clients" placeholder={status.version} value={now.serverVersion ?? ''} set={(serverVersion) => Settings.Set({ serverVersion })} />
        <Value label="Name shown to upstreams" placeholder="toolfunnel" value={now.clientName ?? ''} set={(clientName) => Settings.Set({ clientName })} />
        <Value label="Version shown to upstreams" placeholder={now.clientName ? '0.0.0' : status.version} value={now.clientVersion ?? ''} set={(clientVersion) => Settings.Set({ clientVersion })} />
      </div>
    </Section>

    <Secrets />

    <Section title="Maintenance">
      <div class="card">
        <Setting label="Check the setup" hint="Looks at every file, tool and hook, and starts each upstream once.">
          <button disabled={checking.busy} onclick={() => checking.run(async () => (findings = await Settings.Check()))}>{checking.busy ? 'Checking…' : 'Check'}</button>
        </Setting>
        {#if findings}
          <div class="stack tight">
            {#each findings.filter(({ level }) => level !== 'ok') as finding, i (i)}
              <Notice tone={finding.level === 'problem' ? 'bad' : 'warn'}><strong>{finding.subject}</strong> <Message text={finding.detail} /></Notice>
            {:else}
              <Notice tone="good" text="All {count(findings.length, 'check')} passed." />
            {/each}
          </div>
        {/if}
        <Setting label="Before you uninstall" hint="Takes ToolFunnel out of every client, and gives them back their servers.">
          <button onclick={() => (leaving = true)}>Disconnect all clients…</button>
        </Setting>
        <Setting label="Quit the app" hint="Clients keep working without it, except over HTTP."><button onclick={App.Quit}>Quit</button></Setting>
      </div>
      <Notice text={checking.error} />
    </Section>
  {/if}
</Page>

{#if leaving}<ChangeDialog intent={{ title: 'Disconnect all clients', action: 'disconnect', ids: [] }} close={() => (leaving = false)} />{/if}
