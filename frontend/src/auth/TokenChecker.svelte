<script lang="ts">
  import { Task } from '../lib/feedback.svelte.ts';
  import { moment } from '../lib/format.ts';
  import { Auth, type auth, type desktop } from '../lib/go.ts';
  import Message from '../ui/Message.svelte';
  import Notice from '../ui/Notice.svelte';
  import Section from '../ui/Section.svelte';

  const { config }: { config: auth.Config } = $props();
  let token = $state('');
  let checked = $state.raw<{ question: string; verdict: desktop.TokenVerdict }>();
  const question = $derived(JSON.stringify([config, token]));
  const verdict = $derived(checked?.question === question ? checked.verdict : undefined);
  const checking = new Task();

  function check(event: SubmitEvent) {
    event.preventDefault();
    checked = undefined;
    void checking.run(async () => (checked = { question, verdict: await Auth.CheckToken(config, token) }));
  }
</script>

<Section
  title="Check a token"
  about="One of the tokens above, or the provider's, which is judged by the form. It is not kept."
>
  <form class="row" onsubmit={check}>
    <input
      class="mono"
      type="password"
      aria-label="Token"
      placeholder="Paste a bearer token"
      autocomplete="off"
      bind:value={token}
    />
    <button disabled={checking.busy || !token.trim()}>Check</button>
  </form>
  <Notice text={checking.error} />
  {#if verdict?.passes}
    <Notice tone="good">
      <strong>It passes.</strong> Subject {verdict.subject}, {verdict.admin ? 'an admin' : 'no admin'}.
      {#if verdict.expires}Scopes {verdict.scopes.join(', ') || 'none'}; expires {moment(verdict.expires)}.{/if}
    </Notice>
  {:else if verdict}
    <Notice><strong>It fails.</strong> <Message text={verdict.reason} /></Notice>
  {/if}
</Section>
