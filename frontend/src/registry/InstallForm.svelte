<script lang="ts">
  import { untrack } from 'svelte';
  import { SvelteSet } from 'svelte/reactivity';
  import { Registry, type desktop } from '../lib/go.ts';
  import { Job } from '../lib/job.svelte.ts';
  import { live, whileVisible } from '../lib/live.svelte.ts';
  import { attempt, textOf } from '../lib/problem.ts';
  import Check from '../ui/Check.svelte';
  import Dialog from '../ui/Dialog.svelte';
  import Notes from '../ui/Notes.svelte';
  import Notice from '../ui/Notice.svelte';
  import ProblemNotice from '../ui/ProblemNotice.svelte';
  import SelectField from '../ui/SelectField.svelte';
  import TextField from '../ui/TextField.svelte';
  import Answer from './Answer.svelte';
  import { kindOf } from './kinds.ts';

  interface Props {
    offer: desktop.Published;
    installed: (id: string, notes: string[]) => void;
    /** Opens it again as a copy of its own, if it was only taken for an upgrade. */
    addSecond?: () => void;
    close: () => void;
  }
  const { offer, installed, addSecond, close }: Props = $props();
  let ways = $state.raw(untrack(() => offer.ways));
  let key = $state(untrack(() => offer.best));
  let id = $state(untrack(() => offer.id));
  // A map, since the keys are a stranger's. Ways that ask the same share the answer.
  let typed = $state.raw(new Map<string, string>());
  // Until the person chooses, the system's default holds.
  let confined = $state<boolean>();
  const working = new Job('install');

  const way = $derived(ways.find((other) => other.key === key));
  const inputs = $derived(way?.unfetched || way?.problem ? [] : (way?.inputs ?? []));
  const choices = $derived({
    handle: offer.handle,
    way: key,
    id,
    confined: way?.kind === 'remote' || way?.kind === 'oci' ? undefined : confined,
    answers: Object.fromEntries(inputs.map((input) => [input.key, typed.get(input.key) ?? ''])),
  });
  const plan = live(['home'], async () => {
    const asked = choices;
    return { asked, ...(way?.unfetched ? {} : await attempt(Registry.Preview(asked))) };
  });
  const preview = $derived(plan.value?.asked.way === key ? plan.value.answer : undefined);
  // What was refused at the last try is shown until the form changes.
  let tried = $state.raw<unknown>();
  const problem = $derived(
    way?.problem ??
      (tried === choices ? working.problem : undefined) ??
      (working.busy ? undefined : plan.value?.problem),
  );
  const errorAt = (field: string) => (problem?.field === field ? textOf(problem) : '');
  const atField = $derived(problem?.field === 'id' || problem?.field?.startsWith('values.'));
  // An optional input whose value a new version refuses stays in sight once it is answered.
  const outgrown = new SvelteSet<string>();
  $effect(() => preview?.missing.forEach((key) => outgrown.add(key)));
  const isFirst = (input: (typeof inputs)[number]) => inputs.length <= 4 || input.required || outgrown.has(input.key);
  const folded = $derived(inputs.filter((input) => !isFirst(input)));
  const ready = $derived(!working.busy && !way?.problem && (way?.unfetched || (!!preview && !preview.runtime)));

  // A runtime that is installed meanwhile makes no news.
  whileVisible(2000, () => preview?.runtime && plan.refresh());

  function submit(untried = false) {
    tried = choices;
    return working.start(async (job) => {
      if (!way?.unfetched) return installed(id.trim(), await Registry.Install(job, { ...choices, untried }));
      const fetched = await Registry.FetchBundle(job, choices);
      ways = ways.map((other) => (other.key === fetched.key ? fetched : other));
    });
  }
</script>

{#snippet fields(shown: typeof inputs)}
  {#each shown as input (input.key)}
    <Answer
      {input}
      kept={!!preview?.kept.includes(input.key)}
      needed={!!preview?.missing.includes(input.key)}
      error={errorAt(`values.${input.key}`)}
      bind:value={() => typed.get(input.key) ?? '', (value) => (typed = new Map([...typed, [input.key, value]]))}
    />
  {/each}
{/snippet}

<Dialog
  title="{offer.replaces ? 'Upgrade' : 'Install'} {offer.name}"
  width={680}
  dirty={typed.size > 0}
  stop={working.busy ? working.stop : undefined}
  action={way?.unfetched ? 'Download' : offer.replaces ? 'Upgrade' : 'Install'}
  disabled={!ready}
  {close}
  submit={() => ready && submit()}
>
  <div class="stack tight">
    {#if offer.description}<p class="wrap">{offer.description}</p>{/if}
    <p class="muted small wrap">
      Version {offer.version}{offer.replaces
        ? `, in place of ${offer.replaces}. It is tried first, and your values and its files stay`
        : ''}.
      {#if offer.publisher}
        Published by <strong>{offer.publisher}</strong>. Anyone can publish, and nobody has reviewed it.
      {:else}
        It comes from a file, so nothing shows who made it.
      {/if}
      {#if way?.sha256}Its SHA-256 is {way.sha256}.{/if}
    </p>
    <Notes notes={offer.notes} />
    {#if offer.replaces && addSecond}<p class="small">
        This upgrades {offer.id}.
        <button type="button" class="link" onclick={addSecond}>Add a second copy instead</button>
      </p>{/if}
  </div>
  {#if !offer.replaces}
    <div class="pair">
      <TextField label="Id" mono hint="Its tools’ names start with this." error={errorAt('id')} bind:value={id} />
      <SelectField
        label="Install from"
        options={ways.map((other) => [other.key, `${kindOf(other.kind)}: ${other.package}`])}
        bind:value={key}
      />
    </div>
  {/if}
  {@render fields(inputs.filter(isFirst))}
  {#if folded.length > 0}
    <details>
      <summary>Optional settings ({folded.length})</summary>
      <div class="stack">{@render fields(folded)}</div>
    </details>
  {/if}
  {#if preview}
    {#if preview.mayConfine}
      <Check
        label="Run it in a sandbox"
        hint="It then gets only the folders and addresses that you have given above, and the internet."
        bind:checked={() => confined ?? preview.confined, (on) => (confined = on)}
      />
    {/if}
    <div class="stack tight">
      <strong class="small">
        {way?.kind === 'remote'
          ? 'It connects to'
          : `It runs this, ${preview.confined ? 'in a sandbox' : 'with your rights'}`}
      </strong>
      <pre aria-label="Command">{preview.command}</pre>
      <Notes notes={preview.notes} />
    </div>
    <ProblemNotice problem={preview.runtime} />
  {:else if way?.unfetched && !way.problem}
    <Notice
      tone="info"
      text={working.busy
        ? 'Downloading…'
        : `The bundle is at ${way.package}. It is checked against the registry’s hash, and then you see what it would run.`}
    />
  {/if}
  {#if working.busy && offer.replaces && !way?.unfetched}<Notice
      tone="info"
      text="Trying the new version beside the old one."
    />{/if}
  {#if !atField}<ProblemNotice
      {problem}
      remedies={problem?.code === 'trial-failed' ? [{ label: 'Upgrade anyway', act: () => submit(true) }] : []}
    />{/if}
</Dialog>

<style>
  pre {
    max-height: none;
    white-space: pre-wrap;
    overflow-wrap: anywhere;
  }
</style>
