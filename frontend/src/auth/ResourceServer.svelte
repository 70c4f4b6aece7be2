<script module lang="ts">
  import type { auth } from '../lib/go.ts';

  const toForm = (config: auth.Config) => ({
    ...config,
    requiredScopes: config.requiredScopes.join(' '),
    advertisedScopes: config.advertisedScopes?.join(' ') ?? '',
    adminScope: config.adminScope ?? '',
  });
  type Form = ReturnType<typeof toForm>;

  // It is kept here so that a half-filled form survives a look at another tab.
  const kept: { editing?: Editing<Form> } = {};
</script>

<script lang="ts">
  import { untrack } from 'svelte';
  import { Editing } from '../lib/editing.svelte.ts';
  import { Task, toast } from '../lib/feedback.svelte.ts';
  import { count, words } from '../lib/format.ts';
  import { Auth } from '../lib/go.ts';
  import Check from '../ui/Check.svelte';
  import Message from '../ui/Message.svelte';
  import Notice from '../ui/Notice.svelte';
  import SaveProblems from '../ui/SaveProblems.svelte';
  import Section from '../ui/Section.svelte';
  import TextField from '../ui/TextField.svelte';

  const { config, algorithms }: { config: auth.Config; algorithms: string[] } = $props();
  const complaints = {
    issuer: ['issuer'],
    audience: ['audience'],
    jwksUri: ['jwksUri'],
    algorithms: ['algorithms'],
    adminScope: ['adminScope'],
    clockToleranceSec: ['clockToleranceSec'],
  };
  const editing = (kept.editing ??= new Editing(
    untrack(() => toForm(config)),
    complaints,
  ));
  const keyFields = ['jwksUri', 'clockToleranceSec', 'algorithms'] as const;
  const draft = $derived(editing.draft);
  const toConfig = (form: Form): auth.Config => ({
    ...form,
    requiredScopes: words(form.requiredScopes),
    advertisedScopes: words(form.advertisedScopes),
    adminScope: form.adminScope.trim(),
    clockToleranceSec: form.clockToleranceSec ?? 0,
  });
  const testing = new Task();
  let issuer = $state.raw<auth.IssuerReport>();
  // A test's outcome is shown only while the form is as it was tested.
  const toTest = $derived(JSON.stringify([draft.issuer, draft.jwksUri, draft.algorithms]));
  let tested = $state('');

  $effect(() => {
    const latest = toForm(config);
    untrack(() => editing.dirty || editing.rebase(latest));
  });

  const allow = (name: string) => (on: boolean) =>
    (draft.algorithms = algorithms.filter((other) => (other === name ? on : draft.algorithms.includes(other))));

  async function test() {
    issuer = undefined;
    tested = toTest;
    issuer = await Auth.TestIssuer(toConfig(draft));
  }

  async function save(event: SubmitEvent) {
    event.preventDefault();
    const latest = async () => toForm((await Auth.State()).config);
    if (await editing.save((form) => Auth.Save(toConfig(editing.original), toConfig(form)), latest))
      toast('Saved. It applies from the next request.');
  }
</script>

<Section title="Your provider" about="With an OAuth 2.1 provider, clients sign in by themselves.">
  <form class="card" novalidate onsubmit={save}>
    <div class="stack">
      <Check
        label="Accept this provider's tokens"
        hint="Every caller then needs a token."
        bind:checked={draft.enabled}
      />
      <div class="pair">
        <TextField
          label="Issuer"
          mono
          hint="As its tokens name it, to the last slash."
          error={editing.errorAt('issuer')}
          bind:value={draft.issuer}
        />
        <TextField
          label="Audience"
          mono
          hint="The URL that clients connect to."
          error={editing.errorAt('audience')}
          bind:value={draft.audience}
        />
      </div>
      <div class="pair">
        <TextField label="Required scopes" mono placeholder="None" bind:value={draft.requiredScopes} />
        <TextField
          label="Admin scope"
          mono
          placeholder="Nobody is an admin"
          error={editing.errorAt('adminScope')}
          bind:value={draft.adminScope}
        />
      </div>
      <TextField
        label="Advertised scopes"
        mono
        placeholder="None"
        hint="Clients ask for these too. With offline_access, they stay signed in."
        bind:value={draft.advertisedScopes}
      />
      <details open={keyFields.some((field) => editing.errorAt(field)) || undefined}>
        <summary>Keys and clocks</summary>
        <div class="stack">
          <div class="pair">
            <TextField
              label="Key set URL"
              mono
              placeholder="Found from the issuer"
              error={editing.errorAt('jwksUri')}
              bind:value={draft.jwksUri}
            />
            <TextField
              label="Clock tolerance (s)"
              type="number"
              min="0"
              max="300"
              error={editing.errorAt('clockToleranceSec')}
              bind:value={draft.clockToleranceSec}
            />
          </div>
          <fieldset class="algorithms" aria-label="Algorithms">
            {#each algorithms as name (name)}<Check
                label={name}
                bind:checked={() => draft.algorithms.includes(name), allow(name)}
              />{/each}
          </fieldset>
          {#if editing.errorAt('algorithms')}<p class="bad small" role="alert"><Message text={editing.error} /></p>{/if}
        </div>
      </details>
      <Notice text={tested === toTest ? testing.error : ''} />
      {#if issuer && tested === toTest}
        <Notice tone="good">
          The issuer publishes {count(issuer.keys.length, 'key')} at <code>{issuer.jwksUri}</code>
          <p class="muted small">{issuer.keys.map((key) => `${key.id} (${key.algorithm || key.type})`).join(', ')}</p>
        </Notice>
      {/if}
      <SaveProblems {editing} />
      <div class="row">
        <button type="button" disabled={testing.busy} onclick={() => testing.run(test)}>
          {testing.busy ? 'Testing…' : 'Test this issuer'}
        </button>
        <span class="grow"></span>
        {#if editing.dirty}
          <span class="warn small">Not saved yet</span>
          <button type="button" class="quiet" onclick={() => editing.revert()}>Revert</button>
        {/if}
        <button class="primary" disabled={!editing.dirty || editing.busy}>Save</button>
      </div>
    </div>
  </form>
</Section>

<style>
  .algorithms {
    display: grid;
    grid-template-columns: repeat(5, 1fr);
    gap: 6px;
  }
</style>
