<script lang="ts">
  /** A choice that narrows a list. The empty value is `any`, which narrows nothing. */
  interface Props {
    label: string;
    any: string;
    options: [value: string, label: string][];
    value: string;
  }
  let { label, any, options, value = $bindable() }: Props = $props();
</script>

<select class="fit" aria-label={label} bind:value>
  <option value="">{any}</option>
  {#each options as [option, text] (option)}<option value={option}>{text}</option>{/each}
</select>
