<script lang="ts">
  import Empty from './Empty.svelte';

  const { what }: { what: string } = $props();
</script>

<Empty icon="alert" title="Your {what} cannot be read" text="They show again once the file named above is corrected." />
