<script lang="ts">
  import ChangeDialog from '../clients/ChangeDialog.svelte';
  import { failure, toast } from '../lib/feedback.svelte.ts';
  import { hookName, list } from '../lib/format.ts';
  import { App, History, Settings, type desktop } from '../lib/go.ts';
  import { findingsOf } from '../lib/health.svelte.ts';
  import { live } from '../lib/live.svelte.ts';
  import { textOf } from '../lib/problem.ts';
  import CopyButton from '../ui/CopyButton.svelte';
  import Findings from '../ui/Findings.svelte';
  import Page from '../ui/Page.svelte';
  import Section from '../ui/Section.svelte';
  import Setting from '../ui/Setting.svelte';
  import CheckSetup from './CheckSetup.svelte';
  import { configure } from './configure.ts';
  import Secrets from './Secrets.svelte';
  import Value from './Value.svelte';

  const { status }: { status: desktop.Status } = $props();
  const settings = live(['home'], Settings.Values);
  let leaving = $state(false);
</script>

<Page title="Settings" about="ToolFunnel {status.version}">
  {#if settings.value}
    {const now = $derived(settings.value)}
    <Findings findings={[...findingsOf('setting'), ...findingsOf('requires')]} named />
    <Section title="General">
      <div class="card">
        <Setting
          label="Start at login"
          hint="It waits in the tray, ready to ask."
          on={status.startAtLogin}
          set={App.SetStartAtLogin}
        />
        <Setting
          label="Ask before destructive tools"
          hint="Any upstream tool that does not say that it is read-only or harmless.{status.otherAsks.length > 0
            ? ` Whatever this says, other rules ask too, under Hooks: ${list(status.otherAsks.map(hookName))}.`
            : ''}"
          on={status.askDestructive}
          set={App.SetAskDestructive}
        />
        <Setting
          label="Answers for a session"
          hint="What you have allowed with “This session” holds until that client restarts."
        >
          <button onclick={() => App.ForgetAnswers().then(() => toast('Those calls ask again'), failure)}>
            Take them back
          </button>
        </Setting>
        <Setting
          label="Audit log"
          hint="Keep calls, decisions and changes in a file."
          error={textOf(findingsOf('log')[0]?.problem)}
          on={status.auditLog}
          set={App.SetAuditLog}
        />
        <Setting
          label="History"
          hint="Keep calls with their arguments, to search them and to try rules on them."
          error={textOf(findingsOf('history')[0]?.problem)}
          on={status.history}
          set={History.Enable}
        />
        <Setting
          label="Familiar tools"
          hint="Tell the model of the tools most used in a project, so that it need not search for them."
          on={now.familiarTools}
          set={(familiarTools) => configure({ familiarTools })}
        />
        <Setting
          label="Pause clients’ own tools too"
          hint="A pause then also stops the shell, edits and fetches of each guarded client."
          on={now.pauseClientTools}
          set={(pauseClientTools) => configure({ pauseClientTools })}
        />
        <Value
          label="Registry"
          hint="Where Browse finds servers. It is contacted only when you ask."
          placeholder="The official one"
          value={now.registryUrl ?? ''}
          set={(registryUrl) => configure({ registryUrl })}
        />
        <Setting label="Config home" hint={status.home}>
          <CopyButton text={status.home} what="the path" />
          <button onclick={() => Settings.OpenHome().catch(failure)}>Open folder</button>
        </Setting>
      </div>
    </Section>

    <Section title="Limits and ports">
      <div class="card">
        <Value
          label="Stop idle upstreams after"
          hint="The next call starts one again."
          unit="seconds"
          placeholder="Never"
          value={now.idleStopSeconds ?? 0}
          set={(idleStopSeconds) => configure({ idleStopSeconds })}
        />
        <Value
          label="Cut results longer than"
          hint="The model gets a handle to page, search or reduce the rest. 0 never cuts."
          unit="characters"
          restore={() => configure({ defaults: ['maxResultChars'] })}
          value={now.maxResultChars ?? 0}
          set={(maxResultChars) => configure({ maxResultChars })}
        />
        <Value
          label="Keep the history for"
          unit="days"
          value={now.historyDays ?? 0}
          set={(historyDays) => configure({ historyDays })}
        />
        <Value
          label="Keep the history under"
          unit="MB"
          value={now.historyMegabytes ?? 0}
          set={(historyMegabytes) => configure({ historyMegabytes })}
        />
        <Value
          label="HTTP port"
          error={textOf(findingsOf('http')[0]?.problem)}
          value={now.httpPort ?? 0}
          set={(httpPort) => configure({ httpPort })}
        />
        <Setting
          label="Serve older clients"
          hint="Those that speak an MCP revision from before 2026."
          on={now.serveLegacy}
          set={(serveLegacy) => configure({ serveLegacy })}
        />
      </div>
    </Section>

    <Section title="Identity">
      <div class="card">
        <Value
          label="Name shown to clients"
          placeholder="toolfunnel"
          value={now.serverName ?? ''}
          set={(serverName) => configure({ serverName })}
        />
        <Value
          label="Version shown to clients"
          placeholder={status.version}
          value={now.serverVersion ?? ''}
          set={(serverVersion) => configure({ serverVersion })}
        />
        <Value
          label="Name shown to upstreams"
          placeholder="toolfunnel"
          value={now.clientName ?? ''}
          set={(clientName) => configure({ clientName })}
        />
        <Value
          label="Version shown to upstreams"
          placeholder={now.clientName ? '0.0.0' : status.version}
          value={now.clientVersion ?? ''}
          set={(clientVersion) => configure({ clientVersion })}
        />
      </div>
    </Section>

    <Secrets />

    <Section title="Maintenance">
      <div class="card">
        <CheckSetup />
        <Setting
          label="Before you uninstall"
          hint="Takes ToolFunnel out of every client, gives them back their servers, and ends start at login."
        >
          <button onclick={() => (leaving = true)}>Disconnect all clients…</button>
        </Setting>
        <Setting label="Quit the app" hint="Clients keep working without it, except over HTTP.">
          <button onclick={App.Quit}>Quit</button>
        </Setting>
      </div>
    </Section>
  {/if}
</Page>

{#if leaving}<ChangeDialog
    intent={{ title: 'Disconnect all clients', action: 'disconnect', ids: [], leaving: true }}
    close={() => (leaving = false)}
  />{/if}
