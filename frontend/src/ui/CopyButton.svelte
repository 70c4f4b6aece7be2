<script lang="ts">
  import { failure, toast } from '../lib/feedback.svelte.ts';
  import { ClipboardSetText } from '../lib/go.ts';
  import IconButton from './IconButton.svelte';

  const { text, what }: { text: string; what: string } = $props();
</script>

<IconButton
  icon="copy"
  label="Copy {what}"
  onclick={() => ClipboardSetText(text).then(() => toast(`Copied ${what}`), failure)}
/>
