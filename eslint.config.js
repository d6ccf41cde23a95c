import js from "@eslint/js";
import globals from "globals";

const textStaysText = [
  "error",
  ...["innerHTML", "insertAdjacentHTML"].map((property) => ({ property, message: "Captured text stays text." })),
];

export default [
  { ignores: [".*/", "tests/samples/"] },
  js.configs.recommended,
  {
    languageOptions: { globals: globals.browser },
    rules: {
      eqeqeq: "error",
      "no-eval": "error",
      "no-implied-eval": "error",
      "prefer-const": "error",
    },
  },
  {
    files: ["extension/**"],
    languageOptions: { globals: { chrome: "readonly", Summarizer: "readonly" } },
    rules: { "no-restricted-properties": textStaysText },
  },
  {
    files: ["service/web/**"],
    rules: { "no-restricted-properties": textStaysText },
  },
  // Content scripts cannot be modules.
  { files: ["extension/content/*.js"], languageOptions: { sourceType: "script" } },
];
