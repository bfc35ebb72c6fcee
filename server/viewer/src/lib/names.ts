// Long names of functions, shortened so that what tells them apart stays.

const LONG = 60;

/** Without the arguments of templates and calls, if it is long. */
export function shortName(name: string): string {
  if (name.length <= LONG) return name;
  let [short, depth] = ["", 0];
  for (const character of name.replaceAll("(anonymous namespace)::", "")) {
    const closes = depth > 0 && (character === ">" || character === ")");
    if (closes) depth--;
    if (!depth) short += closes ? `…${character}` : character;
    if (character === "<" || character === "(") depth++;
  }
  // Brackets that do not pair, as in `operator<`, are not those of arguments.
  return depth ? name : short.replace(/^void /, "");
}

const PREFIXES = [
  /^\w+::[\w:]+: (?=.)/, // autograd::engine::evaluate_function: AddBackward0
  /^(?:[\w<…>]+::)+(?=\w+(?:<…>)?::~?\w)/, // All namespaces but the last.
  /^(?:[\w.-]+\/)+(?=[\w-]+\.[\w(])/, // The path of a Go package.
  /^L?(?:[a-z]\w*[./]){2,}(?=[\w$]+;?:[:.]|[A-Z][\w$]*\.)/, // The package of a Java class.
  /(?<=: )\/?\w+(?:\.\w+)+\/(?=\w+$)/, // After a service, its gRPC name.
];
const PREFIX = new RegExp(PREFIXES.map(({ source }) => source).join("|"));

/** Without what comes before the function's own name, for where the whole does not fit. */
export const lastName = (name: string): string => shortName(name).replace(PREFIX, "");
