import js from "@eslint/js";
import globals from "globals";

export default [
  js.configs.recommended,
  { languageOptions: { globals: { ...globals.browser, ...globals.node } } },
  // The page's scripts share one scope.
  { files: ["**/*.js"], languageOptions: { sourceType: "script" } },
];
