import js from "@eslint/js";

export default [
  js.configs.recommended,
  // tsc knows the browser's names, and checks them.
  { files: ["src/**"], rules: { "no-undef": "off" } },
  {
    files: ["tests/**"],
    languageOptions: { globals: { AbortController: "readonly", document: "readonly", getComputedStyle: "readonly" } },
  },
];
