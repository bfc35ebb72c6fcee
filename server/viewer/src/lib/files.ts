// Chosen and dropped files. A folder becomes one tar archive, which refers to its files and copies none.

export interface Parcel {
  name: string;
  body: Blob;
}

const BLOCK = 512;
const MAX_FILES = 200_000;

const bytesOf = (text: string) => new TextEncoder().encode(text);
const padding = (size: number) => new Uint8Array(-size & (BLOCK - 1));

function header(type: string, size: number): Uint8Array {
  const block = new Uint8Array(BLOCK);
  const fields = { 0: "file", 100: "0000644", 124: size.toString(8).padStart(11, "0").slice(-11), 136: "0", 148: " ".repeat(8), 156: type, 257: "ustar\u000000" };
  for (const [at, text] of Object.entries(fields)) block.set(bytesOf(text), Number(at));
  block.set(bytesOf(`${block.reduce((sum, byte) => sum + byte, 0).toString(8).padStart(6, "0")}\0`), 148);
  return block;
}

/** Its length counts its own digits. */
function paxRecord(key: string, value: string): string {
  const rest = bytesOf(` ${key}=${value}\n`).length;
  return `${rest + String(rest + String(rest).length).length} ${key}=${value}\n`;
}

/** Every path and size is in a pax header, which has no limits on them. */
function tarOf(files: [path: string, file: File][]): Blob {
  const members = files.flatMap(([path, file]) => {
    const pax = bytesOf(paxRecord("path", path) + paxRecord("size", String(file.size)));
    return [header("x", pax.length), pax, padding(pax.length), header("0", file.size), file, padding(file.size)];
  });
  return new Blob([...members, new Uint8Array(2 * BLOCK)]);
}

/** Files that have a path within a folder go together. */
export function parcelsOf(files: [path: string, file: File][]): Parcel[] {
  const folders = new Map<string, typeof files>();
  const parcels: Parcel[] = [];
  // The order is fixed, so that the same folder gives the same bytes, which the server then has already.
  for (const [path, file] of [...files].sort(([a], [b]) => a.localeCompare(b, "en", { numeric: true }))) {
    const [folder = "", inner] = path.split("/");
    if (inner === undefined) parcels.push({ name: file.name, body: file });
    else if (!folders.get(folder)?.push([path, file])) folders.set(folder, [[path, file]]);
  }
  return [...parcels, ...[...folders].map(([folder, members]) => ({ name: `${folder}.tar`, body: tarOf(members) }))];
}

export const chosenParcels = (files: FileList | null): Parcel[] => parcelsOf([...(files ?? [])].map((file) => [file.webkitRelativePath || file.name, file]));

async function gather(entry: FileSystemEntry, found: [string, File][]): Promise<void> {
  if (found.length > MAX_FILES) throw new Error(`A folder may have up to ${MAX_FILES} files.`);
  if (entry.isFile) {
    found.push([entry.fullPath.slice(1), await new Promise((resolve, reject) => (entry as FileSystemFileEntry).file(resolve, reject))]);
    return;
  }
  const reader = (entry as FileSystemDirectoryEntry).createReader();
  for (;;) {
    const children = await new Promise<FileSystemEntry[]>((resolve, reject) => reader.readEntries(resolve, reject));
    if (!children.length) return;
    for (const child of children) await gather(child, found);
  }
}

/** Call it while the event is being handled: afterwards the browser has taken the items back. */
export async function droppedParcels({ items }: DataTransfer): Promise<Parcel[]> {
  const dropped = [...items].filter(({ kind }) => kind === "file").map((item) => ({ entry: item.webkitGetAsEntry(), file: item.getAsFile() }));
  const found: [string, File][] = [];
  for (const { entry, file } of dropped) {
    if (entry?.isDirectory) await gather(entry, found);
    else if (file) found.push([file.name, file]);
  }
  if (!found.length) throw new Error("The folder is empty.");
  return parcelsOf(found);
}

export function save(name: string, body: Blob): void {
  const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(body), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
