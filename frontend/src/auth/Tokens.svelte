<script lang="ts">
  import { confirm, failure, toast } from '../lib/feedback.svelte.ts';
  import { moment } from '../lib/format.ts';
  import { Auth, type auth } from '../lib/go.ts';
  import Section from '../ui/Section.svelte';
  import IssuedToken from './IssuedToken.svelte';
  import NewToken from './NewToken.svelte';

  interface Props {
    tokens: auth.Token[];
    profiles: string[];
    required: boolean;
    url: string;
    serving: boolean;
  }
  const { tokens, profiles, required, url, serving }: Props = $props();
  let making = $state(false);
  let issued = $state.raw<{ name: string; token: string }>();

  async function revoke(name: string) {
    const notes = await Auth.RemoveToken(name, true);
    if (!(await confirm(`Revoke the token ${name}?`, 'Its holder is refused from the next request.', 'Revoke', notes)))
      return;
    await Auth.RemoveToken(name, false);
    toast(`Revoked ${name}`);
  }
</script>

<Section title="Tokens" about="One for each person or program. While there is any, every caller needs one.">
  {#snippet actions()}<button onclick={() => (making = true)}>New token</button>{/snippet}
  {#if tokens.length > 0}
    <div class="card" role="list" aria-label="Issued tokens">
      {#each tokens as { name, profile, admin, created } (name)}
        {const made = $derived(Date.parse(created))}
        <div class="row" role="listitem">
          <div class="grow">
            <div class="wrap">{name}</div>
            <p class="muted small wrap">
              {profile ? `The profile ${profile}` : 'All tools'}{made ? ` · made ${moment(made)}` : ''}
            </p>
          </div>
          {#if admin}<span class="badge accent">Admin</span>{/if}
          <button aria-label="Revoke {name}" onclick={() => revoke(name).catch(failure)}>Revoke</button>
        </div>
      {/each}
    </div>
  {/if}
</Section>

{#if making}<NewToken
    {profiles}
    {required}
    made={(name, token) => (issued = { name, token })}
    close={() => (making = false)}
  />{/if}
{#if issued}<IssuedToken {...issued} {url} {serving} close={() => (issued = undefined)} />{/if}
