// The engine's Intl formats only as en-US, whatever it is asked, so other locales are refused. It has no collation.
(function locale() {
  "use strict";
  const compare = globalThis.hostCompare;
  delete globalThis.hostCompare;

  function check(locales) {
    const [first = "en"] = [locales ?? []].flat();
    if (!["en", "en-us", "default"].includes(first.toLowerCase())) {
      throw new RangeError(`only en-US can be formatted here, not ${first}: use formatToParts or toISOString`);
    }
  }
  const checked = {
    apply: (target, self, parts) => (check(parts[0]), Reflect.apply(target, self, parts)),
    construct: (target, parts) => (check(parts[0]), new target(...parts)),
  };
  for (const [holder, ...names] of [
    [Intl, "DateTimeFormat", "NumberFormat"],
    [Date.prototype, "toLocaleString", "toLocaleDateString", "toLocaleTimeString"],
    [Number.prototype, "toLocaleString"],
    [BigInt.prototype, "toLocaleString"],
  ]) {
    for (const name of names) holder[name] = new Proxy(holder[name], checked);
  }

  const strengths = { base: "level1", accent: "level2", variant: "level3" };
  // Numbers of one width sort by their value.
  const padded = text => text.replace(/\d+/g, digits => digits.padStart(40, "0"));

  function comparer(locales, { numeric, sensitivity = "variant", ...others } = {}) {
    const [unknown] = [...Object.keys(others), ...(strengths[sensitivity] ? [] : [sensitivity])];
    if (unknown) throw new RangeError(`texts cannot be compared with ${unknown} here`);
    const [first = "en"] = [locales ?? []].flat();
    const tag = `${first}-u-ks-${strengths[sensitivity]}`;
    const prepare = numeric ? text => padded(String(text)) : String;
    return (a, b) => compare(prepare(a), prepare(b), tag);
  }

  Intl.Collator = function Collator(locales, options) {
    return { compare: comparer(locales, options) };
  };
  const plain = comparer();
  String.prototype.localeCompare = function localeCompare(other, locales, options) {
    return (locales === undefined && options === undefined ? plain : comparer(locales, options))(this, other);
  };
})();
