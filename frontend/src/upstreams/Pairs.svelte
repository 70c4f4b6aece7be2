<script lang="ts">
  import { SvelteSet } from 'svelte/reactivity';
  import type { desktop } from '../lib/go.ts';
  import IconButton from '../ui/IconButton.svelte';
  import Message from '../ui/Message.svelte';

  /** Variables or headers. Any value may be a secret, so each is masked until it is asked for. */
  interface Props {
    title: string;
    noun: string;
    example: string;
    error: string;
    pairs: desktop.Pair[];
  }
  let { title, noun, example, error, pairs = $bindable() }: Props = $props();
  const revealed = new SvelteSet<desktop.Pair>();
  const onlyRefers = (value: string) => /^(Bearer )?\$\{\w+(:[\w.-]+)?\}$/.test(value);
</script>

<fieldset class="stack tight" aria-label={title}>
  <div class="row">
    <strong class="grow small">{title}</strong>
    <button type="button" class="link small" onclick={() => pairs.push({ name: '', value: '' })}>Add a {noun}</button>
  </div>
  {#each pairs as pair, i (pair)}
    <div class="row">
      <input
        class="mono"
        aria-label="Name of {noun} {i + 1}"
        placeholder={example}
        spellcheck="false"
        bind:value={pair.name}
      />
      <input
        class="mono"
        aria-label="Value of {noun} {i + 1}"
        type={revealed.has(pair) || onlyRefers(pair.value) ? 'text' : 'password'}
        placeholder="value"
        autocomplete="off"
        spellcheck="false"
        bind:value={pair.value}
      />
      <IconButton
        icon="show"
        label="{revealed.has(pair) ? 'Hide' : 'Show'} value {i + 1}"
        onclick={() => revealed.delete(pair) || revealed.add(pair)}
      />
      <IconButton icon="close" label="Remove {noun} {i + 1}" onclick={() => pairs.splice(i, 1)} />
    </div>
  {/each}
  {#if error}<p class="bad small" role="alert"><Message text={error} /></p>{/if}
</fieldset>
