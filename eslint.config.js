import js from "@eslint/js";
import globals from "globals";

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
    rules: {
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "insertAdjacentHTML"].map((property) => ({ property, message: "Captured text stays text." })),
      ],
    },
  },
  // Content scripts cannot be modules.
  { files: ["extension/content/*.js"], languageOptions: { sourceType: "script" } },
];
