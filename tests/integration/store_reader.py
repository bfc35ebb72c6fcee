"""Reads stores by docs/storage-format.md alone, and shares no code with the product."""
import collections
import contextlib
import sqlite3
import struct
import subprocess

MASK = 2**64 - 1
SEED = 0x9e3779b97f4a7c15
NO_ID = -2**63
ECHOES = [(19, 0), (18, 0), (14, 4), (16, 4), (16, 14)]
DERIVED, TEXT_TID, TEXT_PID = 1, 1 << 5, 1 << 6

Event = collections.namedtuple("Event", "ts name cpu tid pid comm flags fields")
Record = collections.namedtuple("Record", "start end tag value first second")


def little(data, at=0, size=None):
    return int.from_bytes(data[at:at + size if size else None], "little")


def signed64(number):
    return (number + 2**63 & MASK) - 2**63


def unzigzag(number):
    return number >> 1 ^ -(number & 1)


def mix(x, y):
    product = (x & MASK ^ SEED) * (y ^ SEED * 0xd6e8feb86659fd93 & MASK)
    folded = product & MASK ^ product >> 64
    return folded ^ folded >> 29


def hash_of(data):
    size = len(data)
    state = size * 0xa0761d6478bd642f
    for at in range(0, size - 16, 16):
        state += mix(little(data, at, 8) ^ state, little(data, at + 8, 8))
    if size >= 8:
        x, y = little(data, max(size - 16, 0), 8), little(data, size - 8)
    elif size >= 4:
        x, y = little(data, 0, 4), little(data, size - 4)
    else:
        x, y = (data[0] << 8 | data[size // 2], data[-1]) if size else (0, 0)
    return state + mix(x ^ state, y) & MASK


def sum_of(data):
    whole, sums = len(data) // 64 * 64, [0] * 4
    for at in range(0, whole, 16):
        k = at // 16 % 4
        sums[k] += mix(little(data, at, 8) ^ sums[k], little(data, at + 8, 8))
    total = hash_of(data[whole:]) + whole
    for each in sums:
        total += mix(total, each & MASK)
    return total & MASK


class Bytes:
    def __init__(self, data):
        self.data, self.at = data, 0

    def left(self):
        return len(self.data) - self.at

    def take(self, size):
        assert size <= self.left()
        self.at += size
        return self.data[self.at - size:self.at]

    def byte(self):
        return self.take(1)[0]

    def varint(self):
        byte = self.byte()
        return byte if byte < 128 else byte - 128 | self.varint() << 7

    def signed(self):
        return unzigzag(self.varint())

    def sized(self):
        return self.take(self.varint())

    def text(self):
        return self.sized().decode(errors="replace")

    def names(self):
        return [""] + [self.text() for _ in range(self.varint())]

    def length(self):
        number = self.varint()
        return number // 2 * (1 if number % 2 else 1000)

    def pack(self, count):
        form = self.byte()
        width = form & 63
        lowest = self.signed() if form & 64 else 0
        scale = self.byte() if form & 128 else 0
        unit = 2**(scale & 31) * (125 if scale & 128 else 1)
        words, rest_bits = divmod((count + 7) // 8 * width, 32)
        whole, rest = self.take(32 * words), little(self.take(rest_bits))
        columns = [little(b"".join(whole[at:at + 4] for at in range(4 * c, len(whole), 32)))
                   | (rest >> c * rest_bits) % 2**rest_bits << 32 * words for c in range(8)]
        return [(lowest + (columns[i % 8] >> i // 8 * width) % 2**width * unit) % 2**32
                for i in range(count)]

    def wide_pack(self, count):
        return [low | high << 32 for low, high in zip(self.pack(count), self.pack(count))]

    def notes(self):
        warnings = [(self.text(), self.text(), self.varint(), self.varint(), self.signed())
                    for _ in range(self.varint())]
        return warnings, dict((self.text(), self.text()) for _ in range(self.varint()))


class Store:
    """Loads a whole file, and checks its checksums and its seal."""

    def __init__(self, path):
        with contextlib.closing(sqlite3.connect(path.as_uri() + "?mode=ro", uri=True)) as db:
            rows = db.execute("SELECT id, checksum, bytes FROM blocks").fetchall()
            self.parts = dict(db.execute("SELECT name, block FROM parts ORDER BY name"))
            self.about = dict(db.execute("SELECT key, value FROM about"))
            self.application_id, stored_seal = db.execute(
                "SELECT * FROM pragma_application_id, pragma_user_version").fetchone()
            self.schema = [sql + ";" for sql, in db.execute("SELECT sql FROM sqlite_master")]
        self.blocks = {block: data for block, _, data in rows}
        assert all(checksum == signed64(sum_of(data) + block) for block, checksum, data in rows)
        seal = 0
        for name, block in [*self.parts.items(), ("", max(self.blocks))]:
            seal = mix(seal + block, hash_of(name.encode()))
        assert seal % 2**31 == stored_seal

    def part(self, name):
        return Bytes(self.blocks[self.parts[name]])


def read_image(image):
    """The bytes of each part, by its name."""
    assert image[:4] == b"TWim" and little(image[-8:]) == sum_of(image[:-8])
    rest = Bytes(image[4:-8])
    sizes = [rest.varint() for _ in range(rest.varint())]
    joined, parts, found = Bytes(rest.sized()), Bytes(rest.sized()), {}
    blocks = [joined.take(size) for size in sizes]
    while parts.left():
        name = parts.text()
        found[name] = blocks[parts.varint() - 1]
    return found


def read_bundle(path):
    rest, images = Bytes(path.read_bytes()), {}
    assert rest.take(4) == b"TWbu"
    while rest.left():
        name, image = rest.sized(), rest.sized()
        assert rest.varint() == mix(sum_of(image), hash_of(name))
        images[name.decode()] = read_image(image)
    return images


def stored_results(folder):
    """The names of the analyses' results under a folder, whether files or images in bundles."""
    return [*(path.name for path in folder.rglob("*.sqlite")),
            *(name for path in folder.rglob("*.bundle") for name in read_bundle(path))]


def read_event_index(store):
    """Gives the span, (block, first time, last time, ranked) for each block, and the notes."""
    part = store.part("events")
    has_times, span = part.varint(), (part.signed(), part.signed())
    blocks = [(part.varint(), part.signed(), part.signed(), part.varint())
              for _ in range(part.varint())]
    notes = part.notes()
    assert not part.left()
    return span if has_times else None, blocks, notes


def read_fields(layout, slots, added):
    for word in filter(None, layout.split(" ")):
        name, source = word.split("=", 1)
        yield name, source[1:] if source.startswith("'") else slots[source]
    readers = [added.text, added.signed, added.varint, lambda: hex(added.varint()),
               lambda: struct.unpack("<d", struct.pack("<Q", added.varint()))[0], added.text]
    while added.left():
        read = readers[added.byte()]
        yield added.text(), read()


def read_group(numbers, count, names, text):
    ts, echoes = numbers.signed(), numbers.varint()
    copies = [echo for bit, echo in enumerate(ECHOES) if echoes >> bit & 1]
    absent = {3, 21} | {column for column, _ in copies}
    columns = [[0] * count if c in absent else numbers.pack(count) for c in range(24)]
    for column, original in copies:
        columns[column] = columns[original]
    for row in zip(*columns):
        *slot_numbers, step, tid, pid = (signed64(row[c] | row[c + 1] << 32)
                                         for c in range(4, 18, 2))
        slots = {f"s{i}": names[row[i]] for i in range(3)}
        slots.update((f"n{i}", number) for i, number in enumerate(slot_numbers))
        ts, flags, cpu = ts + step, row[22] >> 24, row[23] & 0xffff
        yield Event(ts, names[row[19]], None if cpu == 0xffff else cpu,
                    names[tid] if flags & TEXT_TID else None if tid == NO_ID else tid,
                    names[pid] if flags & TEXT_PID else None if pid == NO_ID else pid,
                    names[row[18]], flags,
                    dict(read_fields(names[row[20]], slots, Bytes(text.take(row[22] & 0xffffff)))))


def read_events(data):
    block = Bytes(data)
    count, numbers, is_compressed = block.varint(), Bytes(block.sized()), block.byte()
    rest = block.take(block.left())
    text = Bytes(subprocess.check_output(["zstd", "-dc"], input=rest) if is_compressed else rest)
    names, shape_count = text.names(), numbers.varint()
    shapes = [shape for at in range(0, count, 512) for shape in numbers.pack(min(count - at, 512))]
    sizes, by_shape = collections.Counter(shapes), []
    for shape in range(shape_count):
        by_shape.append(iter([
            event for at in range(0, sizes[shape], 256)
            for event in read_group(numbers, min(sizes[shape] - at, 256), names, text)]))
    assert not numbers.left() and not text.left()
    return [next(by_shape[shape]) for shape in shapes]


def read_series(store, root):
    block = Bytes(store.blocks[root])
    level, at = block.byte(), block.signed()
    if level:
        while block.left():
            records = list(read_series(store, block.varint()))
            duration, floor, copies = block.varint(), block.byte(), Bytes(block.sized())
            assert (records[0].start, records[-1].end) == (at, at + duration)
            assert copies.varint() == sum((each.start ^ each.end).bit_length() >= floor
                                          for each in records)
            yield from records
            at += duration
        return
    count = block.varint()
    if count < 12:
        rows = [(block.length(), *reversed(divmod(block.varint(), 4)), block.varint(),
                 block.varint()) for _ in range(count)]
    else:
        rows = zip(block.wide_pack(count), block.pack(count), block.pack(count),
                   block.wide_pack(count), block.pack(count))
    assert not block.left()
    for duration, tag, second, value, first in rows:
        yield Record(at, at + duration, tag, value, first, second)
        at += duration


def read_intervals(store):
    """Gives the path, start, end and value of each interval that holds an integer or a text."""
    names, part = store.part("state.names").names(), store.part("state.attributes")
    part.signed(), part.signed()  # The span.
    attributes = [(part.varint(), part.varint(), part.varint()) for _ in range(part.varint())]

    def path(number):
        parent, name, _ = attributes[number]
        return (path(parent) + "/" if parent else "") + names[name]

    for number, (_, _, root) in enumerate(attributes):
        for record in read_series(store, root) if root else []:
            if record.tag in (1, 3):
                yield (path(number), record.start, record.end,
                       names[record.value] if record.tag == 3 else unzigzag(record.value))
