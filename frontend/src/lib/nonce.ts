/** Marks the one style sheet that is made at run time: the code editor's. */
export const styleNonce = crypto.getRandomValues(new Uint32Array(4)).join('');

if (import.meta.env.PROD) {
  const policy = document.createElement('meta');
  policy.httpEquiv = 'Content-Security-Policy';
  policy.content = `style-src 'self' 'nonce-${styleNonce}'`;
  document.head.append(policy);
}
