import { svelte } from '@sveltejs/vite-plugin-svelte';
import { defineConfig, type Plugin } from 'vite';

// The page shows strangers' text and can call Go, so it may load and reach nothing but itself.
const policy = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self' 'unsafe-inline'", // lib/nonce.ts narrows this before anything is drawn
  "img-src 'self' data:",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
].join('; ');

// Only the built page gets it: Vite's own server injects styles.
const contentSecurityPolicy: Plugin = {
  name: 'content-security-policy',
  apply: 'build',
  transformIndexHtml: () => [{ tag: 'meta', attrs: { 'http-equiv': 'Content-Security-Policy', content: policy } }],
};

export default defineConfig({
  plugins: [svelte(), contentSecurityPolicy],
  build: { target: 'safari15.4', reportCompressedSize: false },
});
