import js from "@eslint/js";
import globals from "globals";

// Every new script is linted. Take one of these off the list when it is rewritten.
const UNLINTED = [
  "address", "comparison", "dom", "lineup", "multiples", "numbers", "pairs", "pointing", "ranking", "site",
  "state", "unpack",
];

export default [
  { ignores: UNLINTED.map((name) => `templates/js/${name}.js`) },
  js.configs.recommended,
  {
    languageOptions: { globals: { ...globals.browser, vegaEmbed: "readonly" } },
    rules: { eqeqeq: "error", "no-var": "error", "prefer-const": "error" },
  },
];
