// The linter comes from the viewer's install, which spares a second copy.
import { createRequire } from "node:module";

const require = createRequire(new URL("../../server/viewer/", import.meta.url));

export default [
  require("@eslint/js").configs.recommended,
  {
    languageOptions: { globals: { console: "readonly", process: "readonly", URL: "readonly" } },
    rules: { eqeqeq: "error", "no-var": "error", "prefer-const": "error" },
  },
];
