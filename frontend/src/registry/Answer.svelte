<script lang="ts">
  import { asOptions } from '../lib/format.ts';
  import type { recipe } from '../lib/go.ts';
  import SelectField from '../ui/SelectField.svelte';
  import TextField from '../ui/TextField.svelte';

  /** One of a server's inputs. Empty leaves it to the default, or on an upgrade to the value that is kept. */
  interface Props {
    input: recipe.Input;
    kept: boolean;
    /** It has no value yet, and must have one. */
    needed: boolean;
    error: string;
    value: string;
  }
  let { input, kept, needed, error, value = $bindable() }: Props = $props();
  const label = $derived(input.title || input.key);
  const choices = $derived(input.choices ?? (input.format === 'boolean' ? ['true', 'false'] : []));
  const unanswered = $derived(kept ? 'As it is now' : needed ? '' : input.default);
  const hint = $derived(
    [
      (needed || (input.required && !input.default)) && 'Required',
      input.description,
      input.repeated && 'One on each line.',
      input.secret && 'It goes to the secret store.',
    ]
      .filter(Boolean)
      .join(' · '),
  );
</script>

{#if choices.length > 0}
  {const empty = $derived(kept ? unanswered : unanswered ? `Default (${unanswered})` : 'Not set')}
  <SelectField {label} {hint} {error} options={[['', empty ?? ''], ...asOptions(choices)]} bind:value />
{:else}
  <TextField
    {label}
    {hint}
    {error}
    mono
    type={input.secret ? 'password' : 'text'}
    rows={input.repeated ? 2 : undefined}
    placeholder={unanswered || input.placeholder}
    bind:value
  />
{/if}
