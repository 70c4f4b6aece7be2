<script lang="ts">
  import { App, Auth, type desktop } from '../lib/go.ts';
  import { live } from '../lib/live.svelte.ts';
  import { configure } from '../settings/configure.ts';
  import Value from '../settings/Value.svelte';
  import CopyButton from '../ui/CopyButton.svelte';
  import Notice from '../ui/Notice.svelte';
  import Page from '../ui/Page.svelte';
  import Section from '../ui/Section.svelte';
  import Setting from '../ui/Setting.svelte';
  import ResourceServer from './ResourceServer.svelte';
  import TokenChecker from './TokenChecker.svelte';
  import Tokens from './Tokens.svelte';

  const { status }: { status: desktop.Status } = $props();
  const server = live(['home'], Auth.State);
</script>

<Page title="Auth" about="The HTTP server, and who may use it.">
  {#if server.value}
    {const { config, algorithms, port, tokens, profiles, fileProblem, serverProblem } = $derived(server.value)}
    {const url = $derived(status.httpUrl || `http://127.0.0.1:${port}/mcp`)}
    {const required = $derived(config.enabled || tokens.length > 0)}
    {const settings = $derived(JSON.stringify([config, tokens]))}
    <Section title="HTTP server">
      <div class="card">
        <Setting
          label="Serve over HTTP"
          hint="For clients that take a URL. Those under Clients do not need it."
          on={status.http}
          set={App.SetHTTP}
        />
        {#if status.httpUrl}
          <div class="row">
            <span class="dot good"></span><code class="grow">{status.httpUrl}</code><CopyButton
              text={status.httpUrl}
              what="the URL"
            />
          </div>
        {/if}
        <Value
          label="Port"
          hint="It listens on this computer only."
          value={port}
          set={(httpPort) => configure({ httpPort })}
        />
      </div>
      {#if fileProblem}
        <Notice text={fileProblem} />
      {:else if status.httpUrl && !required}
        <Notice tone="info" text="Only your own programs can use it, and they need no token. Anyone else needs one." />
      {:else}
        <Notice text={serverProblem} />
      {/if}
    </Section>
    <Tokens {tokens} {profiles} {required} {url} serving={!!status.httpUrl} />
    <ResourceServer {config} {algorithms} />
    <TokenChecker {settings} />
  {/if}
</Page>
