"""CTF's types, each of which declares itself in TSDL and in CTF 2, and writes random values."""
import json
import random
import struct

STREAM = {"type": "data-stream-class"}


def fragments(*objects):
    """CTF 2's metadata. The preamble is added unless it is the first."""
    if objects[0]["type"] != "preamble":
        objects = ({"type": "preamble", "version": 2}, *objects)
    return "".join(f"\x1e{json.dumps(each)}\n" for each in objects).encode()


def integer(bits=8, *roles, order="little", signed=False, **properties):
    return {"type": f"fixed-length-{'' if signed else 'un'}signed-integer", "length": bits,
            "byte-order": f"{order}-endian", **({"roles": roles} if roles else {}),
            **{key.replace("_", "-"): value for key, value in properties.items()}}


def structure(**members):
    return {"type": "structure", "member-classes": [
        {"name": name, "field-class": kind} for name, kind in members.items()]}


def event_class(payload, **properties):
    return {"type": "event-record-class", "name": "e", "payload-field-class": payload, **properties}


class Bits:
    """A packet that is being written."""

    def __init__(self, order):
        self.order, self.size, self.value = order, 0, 0

    def align(self, alignment):
        self.put(0, -self.size % alignment)

    def put(self, value, bits):
        value %= 2**bits
        self.value = (self.value | value << self.size if self.order == "little"
                      else self.value << bits | value)
        self.size += bits

    def put_bytes(self, data):
        for byte in data:
            self.put(byte, 8)

    def bytes(self):
        self.align(8)
        return self.value.to_bytes(self.size // 8, self.order)


class Type:
    """`tsdl` has "%s" for the name. `write` takes the packet, and the values of earlier members."""

    def __init__(self, tsdl, field_class, alignment, write):
        self.tsdl, self.field_class, self.alignment, self.put = tsdl, field_class, alignment, write

    def write(self, out, earlier):
        out.align(self.alignment)
        return self.put(out, earlier)


class Generator:
    def __init__(self, dice, order, has_locations=True):
        self.dice, self.order, self.has_locations = dice, order, has_locations

    def integer(self, values=None, labels=None):
        dice = self.dice
        bits = dice.choice([8, 16, 32, 64, dice.randint(3, 64)])
        alignment, base = dice.choice([1, 1, 2, 8, 8, 32, 64]), dice.choice([10, 10, 16])
        if 60 < bits < 64:  # Babeltrace 2.0 prints those as 0x0.
            base = 10
        signed = not values and dice.random() < 0.5
        tsdl = (f"integer {{ size = {bits}; align = {alignment}; signed = {signed:d}; "
                f"base = {base}; }}")
        field_class = integer(bits, order=self.order, signed=signed, alignment=alignment,
                              preferred_display_base=base)
        if labels:
            listed = ", ".join(f"{name} = {low} ... {high}" for name, (low, high) in labels.items())
            tsdl = f"enum : {tsdl} {{ {listed} }}"
            field_class["mappings"] = {name: [bounds] for name, bounds in labels.items()}

        def write(out, _):
            value = dice.choice(values) if values else dice.getrandbits(bits)
            out.put(value, bits)
            return value
        return Type(tsdl + " %s", field_class, alignment, write)

    def enumeration(self):
        return self.integer(range(8),
                            {name: sorted(self.dice.choices(range(8), k=2)) for name in "ABC"})

    def real(self):
        code, exponent, bits = self.dice.choice([("f", 8, 32), ("d", 11, 64)])
        alignment = self.dice.choice([1, 8, 32])

        def write(out, _):
            value = self.dice.uniform(-1, 1) * 10**self.dice.randint(-9, 9)
            out.put(int.from_bytes(struct.pack(">" + code, value), "big"), bits)
        return Type(f"floating_point {{ exp_dig = {exponent}; mant_dig = {bits - exponent}; "
                    f"align = {alignment}; }} %s",
                    {**integer(bits, order=self.order, alignment=alignment),
                     "type": "fixed-length-floating-point-number"}, alignment, write)

    def words(self):
        return "".join(self.dice.choices('ab "\\\n,}=', k=self.dice.randint(0, 6))).encode()

    def string(self):
        return Type("string %s", {"type": "null-terminated-string"}, 8,
                    lambda out, _: out.put_bytes(self.words() + "é\0".encode()))

    def length(self, source):
        """As TSDL gives it, as CTF 2 does, and a function of the earlier members."""
        if source:
            return (f"_{source}", "dynamic", {"length-field-location": {"path": [source]}},
                    lambda earlier: earlier[source])
        count = self.dice.randint(0, 3)
        return count, "static", {"length": count}, lambda _: count

    def text(self, source=None):
        tsdl, kind, properties, count = self.length(source)
        return Type(f"integer {{ size = 8; encoding = UTF8; }} %s[{tsdl}]",
                    {"type": f"{kind}-length-string", **properties}, 8,
                    lambda out, earlier: out.put_bytes((self.words() + bytes(9))[:count(earlier)]))

    def array(self, depth, source=None):
        tsdl, kind, properties, count = self.length(source)
        element = self.any(depth + 1)
        return Type(element.tsdl % f"%s[{tsdl}]",
                    {"type": f"{kind}-length-array", "element-field-class": element.field_class,
                     **properties}, element.alignment,
                    lambda out, earlier: [element.write(out, {}) for _ in range(count(earlier))])

    def variant(self, depth, source, labels):
        options = {name: self.any(depth + 1) for name in labels}

        def write(out, earlier):
            name, = (name for name, (low, high) in labels.items() if low <= earlier[source] <= high)
            options[name].write(out, {})
        listed = " ".join(option.tsdl % name + ";" for name, option in options.items())
        return Type(f"variant <_{source}> {{ {listed} }} %s", {
            "type": "variant", "selector-field-location": {"path": [source]}, "options": [
                {"selector-field-ranges": [labels[name]], "field-class": option.field_class}
                for name, option in options.items()]}, 1, write)

    def structure(self, depth=0, prefix="m"):
        members, labels = {}, {"X": [0, 1], "Y": [2, 2], "Z": [3, 7]}
        for number in range(self.dice.randint(0 if depth else 1, 4)):
            name, source, form = f"{prefix}{number}", f"{prefix}{number}_by", self.dice.random()
            if form >= 0.35 or not self.has_locations:
                members[name] = self.any(depth + 1)
            elif form < 0.15:
                members[source] = self.integer(range(8), labels)
                members[name] = self.variant(depth, source, labels)
            else:
                members[source] = self.integer(range(4))
                members[name] = self.text(source) if form < 0.2 else self.array(depth, source)
        least = self.dice.choice([1, 1, 1, 16])

        def write(out, _):
            earlier = {}
            for name, member in members.items():
                earlier[name] = member.write(out, earlier)
        listed = " ".join(member.tsdl % f"_{name}" + ";" for name, member in members.items())
        return Type(f"struct {{ {listed} }} align({least}) %s",
                    {**structure(**{name: each.field_class for name, each in members.items()}),
                     "minimum-alignment": least},
                    max([least, *(member.alignment for member in members.values())]), write)

    def any(self, depth):
        kinds = [self.integer, self.integer, self.enumeration, self.real, self.string, self.text]
        if depth < 3:
            kinds += [lambda: self.array(depth), lambda: self.structure(depth)]
        return self.dice.choice(kinds)()


def random_trace(seed, class_count=8):
    """Its metadata in TSDL and in CTF 2, and a stream of 60 events."""
    dice = random.Random(seed)
    order, frequency = dice.choice(["little", "big"]), dice.choice([10**9, 32768, 2_400_000_001])
    make = Generator(dice, order)
    common = make.structure(prefix="c")
    # Babeltrace 2.0 aborts on a length or a tag in an event's own context.
    classes = [(Generator(dice, order, False).structure(prefix="s"), make.structure())
               for _ in range(class_count)]

    stream, clock = b"", 2**34
    for _ in range(3):
        out = Bits(order)
        out.put(0, 64)
        out.put(clock, 64)
        for _ in range(20):
            clock += dice.getrandbits(13)
            out.put(number := dice.randrange(len(classes)), 3)
            out.put(clock, 13)
            for scope in common, *classes[number]:
                scope.write(out, {})
        content_bits, packet = out.size, out.bytes() + bytes(dice.randrange(9))
        stream += content_bits.to_bytes(4, order) + (8 * len(packet)).to_bytes(4, order)
        stream += packet[8:]

    tsdl = f"""/* CTF 1.8 */
        trace {{ major = 1; minor = 8; byte_order = {order[0]}e; }};
        clock {{ name = c; freq = {frequency}; offset_s = 1700000000; offset = 5; }};
        stream {{
            packet.context := struct {{
                integer {{ size = 32; }} content_size, packet_size;
                integer {{ size = 64; map = clock.c.value; }} timestamp_begin;
            }};
            event.header := struct {{
                integer {{ size = 3; }} id; integer {{ size = 13; map = clock.c.value; }} timestamp;
            }};
            event.context := {common.tsdl % ""};
        }};""" + "".join(
        f'event {{ name = e{number}; id = {number}; context := {context.tsdl % ""}; '
        f'fields := {payload.tsdl % ""}; }};\n'
        for number, (context, payload) in enumerate(classes))
    ctf_2 = fragments(
        {"type": "clock-class", "id": "c", "frequency": frequency,
         "offset-from-origin": {"seconds": 1700000000, "cycles": 5}},
        {**STREAM, "default-clock-class-id": "c",
         "packet-context-field-class": structure(
             a=integer(32, "packet-content-length", order=order),
             b=integer(32, "packet-total-length", order=order),
             c=integer(64, "default-clock-timestamp", order=order)),
         "event-record-header-field-class": structure(
             a=integer(3, "event-record-class-id", order=order),
             b=integer(13, "default-clock-timestamp", order=order)),
         "event-record-common-context-field-class": common.field_class},
        *(event_class(payload.field_class, name=f"e{number}", id=number,
                      **{"specific-context-field-class": context.field_class})
          for number, (context, payload) in enumerate(classes)))
    return tsdl.encode(), ctf_2, stream
