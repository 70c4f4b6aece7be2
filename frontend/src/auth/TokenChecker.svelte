<script lang="ts">
  import { Task } from '../lib/feedback.svelte.ts';
  import { moment, sentence } from '../lib/format.ts';
  import { Auth, type desktop } from '../lib/go.ts';
  import { attempt, type Problem } from '../lib/problem.ts';
  import Notice from '../ui/Notice.svelte';
  import ProblemNotice from '../ui/ProblemNotice.svelte';
  import Section from '../ui/Section.svelte';

  let token = $state('');
  let checked = $state.raw<{ token: string; answer?: desktop.TokenHolder; problem?: Problem }>();
  const verdict = $derived(checked?.token === token ? checked : undefined);
  const checking = new Task();

  // A verdict holds only for the settings that gave it.
  const { settings }: { settings: string } = $props();
  $effect.pre(() => {
    void settings;
    checked = undefined;
  });

  function check(event: SubmitEvent) {
    event.preventDefault();
    checked = undefined;
    void checking.run(async () => (checked = { token, ...(await attempt(Auth.CheckToken(token))) }));
  }
</script>

<Section title="Check a token" about="It is judged as the server would, by what is saved above. It is not kept.">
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
  {#if verdict?.answer}
    {const holder = $derived(verdict.answer)}
    <Notice tone="good">
      <strong>It passes.</strong> Subject {holder.subject}, {holder.admin ? 'an admin' : 'no admin'}.
      {#if holder.expires}Scopes {holder.scopes.join(', ') || 'none'}; expires {moment(holder.expires)}.{/if}
    </Notice>
  {:else if verdict?.problem}
    <ProblemNotice problem={{ ...verdict.problem, message: `It fails. ${sentence(verdict.problem.message)}` }} />
  {/if}
</Section>
