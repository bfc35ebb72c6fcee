import js from "@eslint/js";
import typescript from "typescript-eslint";

const MARKUP = "/^(innerHTML|outerHTML|insertAdjacentHTML|dangerouslySetInnerHTML)$/";

export default typescript.config(
  js.configs.recommended,
  {
    files: ["src/**/*.{ts,tsx}"],
    extends: [typescript.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true, tsconfigRootDir: new URL(".", import.meta.url).pathname } },
    rules: {
      eqeqeq: "error",
      "max-lines": ["error", 250],
      "no-restricted-syntax": ["error", {
        selector: `:matches(Identifier, JSXIdentifier)[name=${MARKUP}]`,
        message: "Names from traces are text, never markup.",
      }],
    },
  },
  {
    files: ["tests/**/*.js", "*.js"],
    languageOptions: {
      globals: Object.fromEntries(
        ["process", "Buffer", "URL", "URLSearchParams", "fetch", "setTimeout", "document", "DataTransfer", "File", "DragEvent", "navigator", "getComputedStyle"]
          .map((name) => [name, "readonly"])),
    },
  },
);
