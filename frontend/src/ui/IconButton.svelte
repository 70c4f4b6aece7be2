<script lang="ts">
  import Icon, { type IconName } from './Icon.svelte';

  const { icon, label, onclick }: { icon: IconName; label: string; onclick: () => unknown } = $props();
</script>

<button type="button" class="icon" aria-label={label} title={label} {onclick}><Icon name={icon} /></button>
