"""Checks our schema's numbers against the packages that both formats' makers publish."""

import re
from pathlib import Path

import pytest

from tflite_models import circle, tflite

SOURCE = Path(__file__).parents[2] / "lib/Target/TFLite/Schema.fbs"
SCHEMA = re.sub(r"//.*", "", SOURCE.read_text())
ENUMS = re.findall(r"(?:enum|union) (\w+)(?: : (\w+))? \{(.*?)\}", SCHEMA, re.DOTALL)
TABLES = dict(re.findall(r"table (\w+) \{(.+?)\}", SCHEMA.replace("{}", ""), re.DOTALL))
STORED = {name: stored for name, stored, _ in ENUMS}
SCALARS = {
    "bool": "Bool",
    "byte": "Int8",
    "ubyte": "Uint8",
    "int": "Int32",
    "uint": "Uint32",
    "long": "Int64",
    "ulong": "Uint64",
    "float": "Float32",
}
CIRCLE_NAMES = {"AdjX": "AdjointLhs", "AdjY": "AdjointRhs"}


class SlotRecorder:
    """Stands in for a builder, to see how a package writes a field."""

    def __getattr__(self, method):
        def record(slot, _, default):
            self.seen = (method.removeprefix("Prepend").removesuffix("Slot"), slot, default)

        return record


def written_as(package, table, field):
    if not hasattr(package, table):
        return None
    module = __import__(getattr(package, table).__module__, fromlist=["_"])
    name = "".join(word.capitalize() for word in field.split("_"))
    name = CIRCLE_NAMES.get(name, name) if package is circle else name
    if add := getattr(module, f"{table}Add{name}", None):
        recorder = SlotRecorder()
        add(recorder, 0)
        return recorder.seen
    return None


@pytest.mark.parametrize("table", TABLES)
def test_fields(table):
    slot = 0
    for field, kind, default in re.findall(r"(\w+): ([^ ;]+)(?: = (\d+))?", TABLES[table]):
        # A union's type has the slot before it.
        slot += kind == "BuiltinOptions"
        if not field.startswith("unread"):
            stored = SCALARS.get(STORED.get(kind, kind), "UOffsetTRelative")
            theirs = {written_as(package, table, field) for package in (tflite, circle)}
            assert theirs - {None} == {(stored, slot, int(default or 0))}, field
        slot += 1
    assert slot > 0


@pytest.mark.parametrize(("enum", "body"), [(name, body) for name, _, body in ENUMS])
def test_values(enum, body):
    value = -1
    for name, number in re.findall(r"(\w+)(?: ?= ?(-?\d+))?", body):
        value = int(number) if number else value + 1
        packages = [circle] if value < 0 else [tflite, circle]
        theirs = {
            getattr(getattr(package, enum), name.removeprefix("CIRCLE_"), None)
            for package in packages
        }
        # circle has a UINT4 of its own, with a negative number.
        assert {other for other in theirs - {None} if (other < 0) == (value < 0)} == {value}, name
