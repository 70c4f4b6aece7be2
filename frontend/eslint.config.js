import js from '@eslint/js';
import svelte from 'eslint-plugin-svelte';
import globals from 'globals';
import ts from 'typescript-eslint';

export default ts.config(
  { ignores: ['dist', 'wailsjs'] },
  js.configs.recommended,
  ts.configs.strict,
  svelte.configs.recommended,
  { languageOptions: { globals: { ...globals.browser, ...globals.node } } },
  { files: ['**/*.svelte', '**/*.svelte.ts'], languageOptions: { parserOptions: { parser: ts.parser } } },
  {
    // Tool descriptions and results are strangers' text, in a page that can call Go.
    rules: { 'svelte/no-at-html-tags': 'error', 'no-restricted-properties': ['error', { property: 'innerHTML' }, { property: 'insertAdjacentHTML' }] },
  },
);
