<script module lang="ts">
  const paths = {
    tools: 'M3.5 4.5h13v11h-13zM6.5 8l2.2 2-2.2 2M10.8 12.2h2.7',
    upstreams: 'M3.5 3.8h13v5h-13zM3.5 11.2h13v5h-13zM6.3 6.3h.1M6.3 13.7h.1',
    hooks: 'M10 2.8l6 2.2v4.7c0 3.5-2.4 6.1-6 7.5-3.6-1.4-6-4-6-7.5V5zM7.5 9.9l1.8 1.8 3.3-3.5',
    clients: 'M3.5 4h13v9.5H9.5L6 16.5v-3H3.5z',
    logs: 'M2.5 10.5h3l2.2-6 4.3 11 2.3-5h3.2',
    auth: 'M4.5 9h11v7.5h-11zM7 9V6.5a3 3 0 0 1 6 0V9M10 12v1.5',
    settings:
      'M3 6.5h7.5M14.5 6.5H17M3 13.5h2.5M9.5 13.5H17M10.5 6.5a2 2 0 1 0 4 0 2 2 0 0 0-4 0M5.5 13.5a2 2 0 1 0 4 0 2 2 0 0 0-4 0',
    search: 'M3.5 9a5.5 5.5 0 1 0 11 0 5.5 5.5 0 0 0-11 0M13 13l3.5 3.5',
    add: 'M10 4.5v11M4.5 10h11',
    close: 'M5.5 5.5l9 9M14.5 5.5l-9 9',
    check: 'M4.5 10.5l3.5 3.5 7.5-8',
    alert: 'M10 3.5l7.2 12.5H2.8zM10 8.5v3.2M10 13.9v.1',
    info: 'M3 10a7 7 0 1 0 14 0 7 7 0 0 0-14 0M10 9.5v4M10 6.7v.1',
    copy: 'M7.5 7.5h9v9h-9zM12.5 7.5v-4h-9v9h4',
    edit: 'M4 16l.8-3.5L13.3 4 16 6.7l-8.5 8.5zM11.5 5.8l2.7 2.7',
    remove: 'M4 6h12M8 6V4h4v2M5.5 6l.7 10.5h7.6L14.5 6',
    show: 'M2.5 10S5 5 10 5s7.5 5 7.5 5-2.5 5-7.5 5-7.5-5-7.5-5M8 10a2 2 0 1 0 4 0 2 2 0 0 0-4 0',
    back: 'M12 5l-5 5 5 5',
    quit: 'M10 3v7M6.2 5.5a6 6 0 1 0 7.6 0',
  };
  export type IconName = keyof typeof paths;
</script>

<script lang="ts">
  const { name, size = 16 }: { name: IconName; size?: number } = $props();
</script>

<svg viewBox="0 0 20 20" width={size} height={size} aria-hidden="true"><path d={paths[name]} /></svg>

<style>
  svg {
    flex: none;
    fill: none;
    stroke: currentColor;
    stroke-width: 1.5;
    stroke-linecap: round;
    stroke-linejoin: round;
  }
</style>
