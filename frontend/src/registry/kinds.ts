const names = new Map([
  ['pypi', 'PyPI'],
  ['oci', 'Docker'],
  ['nuget', 'NuGet'],
  ['bundle', 'Bundle'],
  ['remote', 'Remote'],
]);

/** What people call a kind of package. */
export const kindOf = (kind: string) => names.get(kind) ?? kind;
