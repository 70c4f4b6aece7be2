<script lang="ts">
  import { Task } from '../lib/feedback.svelte.ts';
  import { moment } from '../lib/format.ts';
  import { Auth, type auth, type desktop } from '../lib/go.ts';
  import Message from '../ui/Message.svelte';
  import Notice from '../ui/Notice.svelte';
  import Section from '../ui/Section.svelte';

  const { config }: { config: auth.Config } = $props();
  let token = $state('');
  let verdict = $state.raw<desktop.TokenVerdict>();
  const checking = new Task();

  function check(event: SubmitEvent) {
    event.preventDefault();
    verdict = undefined;
    void checking.run(async () => (verdict = await Auth.CheckToken(config, token)));
  }
</script>

<Section title="Check a token" about="It is judged by the form above, and is not kept.">
  <form class="row" onsubmit={check}>
    <input class="mono" type="password" aria-label="Token" placeholder="Paste a bearer token" autocomplete="off" bind:value={token} />
    <button disabled={checking.busy || !token.trim()}>Check</button>
  </form>
  <Notice text={checking.error} />
  {#if verdict?.passes}
    <Notice tone="good"><strong>It passes.</strong> Subject {verdict.subject || 'none'}; scopes {verdict.scopes.join(', ') || 'none'}; expires {moment(verdict.expires)}.</Notice>
  {:else if verdict}
    <Notice><strong>It fails.</strong> <Message text={verdict.reason} /></Notice>
  {/if}
</Section>
