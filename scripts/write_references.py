"""Writes docs/pass-reference.md and docs/dialect-reference.md from the TableGen files."""

import argparse
import json
import subprocess
import sys
import textwrap
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
ORIGIN = "`scripts/write_references.py` writes this page from the TableGen files in `include/`."
TYPES = {"std::string": "text", "int": "integer", "double": "number", "bool": "flag"}

Record = dict[str, Any]


def read_records(llvm: Path, marker: str) -> dict[str, Any]:
    """The records of all TableGen files that hold `marker`."""
    files = [path for path in sorted(ROOT.glob("include/**/*.td")) if marker in path.read_text()]
    dump = subprocess.run(
        [llvm / "bin/llvm-tblgen", "--dump-json", "-I", ROOT / "include", "-I", llvm / "include"],
        input="".join(f'include "{path.relative_to(ROOT / "include")}"\n' for path in files),
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    records: dict[str, Any] = json.loads(dump.stdout)
    return records


def instances(records: dict[str, Any], kind: str, key: str) -> list[Record]:
    return sorted((records[name] for name in records["!instanceof"][kind]), key=lambda r: r[key])


def introduce(heading: str, record: Record) -> list[str]:
    summary = record["summary"]
    description = textwrap.dedent(record["description"] or "").strip()
    return [heading, f"{summary[0].upper()}{summary[1:]}.", description]


def format_option(option: Record) -> str:
    kind = "list" if "ListOption" in option["!superclasses"] else TYPES[option["type"]]
    default = option["defaultValue"].strip('"')
    # An infinity or a NaN stands for no value.
    shown = f"`{default}`" if default and "numeric_limits" not in default else ""
    return f"| `{option['argument']}` | {kind} | {shown} | {option['description']} |"


def format_passes(llvm: Path) -> list[str]:
    records = read_records(llvm, "mlir/Pass/PassBase.td")
    blocks = [
        "# Pass reference",
        f"{ORIGIN}\n[Passes](passes.md) has their order, `tune-pipeline` and"
        " `tune-attach-read-options`.",
    ]
    for record in instances(records, "PassBase", "argument"):
        blocks += introduce(f"## {record['argument']}", record)
        if rows := [format_option(records[option["def"]]) for option in record["options"]]:
            head = ["| Option | Type | Default | Meaning |", "|---|---|---|---|"]
            blocks.append("\n".join(head + rows))
    return blocks


def format_arguments(records: dict[str, Any], op: Record) -> str:
    groups: dict[str, list[str]] = {"Operands": [], "Attributes": []}
    for constraint, name in op["arguments"]["args"]:
        record = records[constraint["def"]]
        if "OpVariable" in record["!superclasses"]:
            record = records[record["constraint"]["def"]]
        classes = record["!superclasses"]
        optional = "Optional" in classes or record.get("isOptional")
        note = " (optional)" if optional else " (any number)" if "Variadic" in classes else ""
        is_layers = "Tune_LayerOp" in op["!superclasses"]
        if not (is_layers and name in ("name", "generated", "absorbed")):
            groups["Attributes" if "Attr" in classes else "Operands"].append(f"`{name}`{note}")
    return "\n".join(f"{title}: {', '.join(names)}." for title, names in groups.items() if names)


def format_dialects(llvm: Path) -> list[str]:
    records = read_records(llvm, "Op<")
    blocks = [
        "# Dialect reference",
        f"{ORIGIN}\n[Dialects](dialects.md) has examples.",
    ]
    for dialect in "Tune_Dialect", "Kernel_Dialect":
        name = records[dialect]["name"]
        blocks += introduce(f"## The `{name}` dialect", records[dialect])
        for record in instances(records, "TypeDef", "mnemonic"):
            if record["dialect"]["def"] == dialect:
                blocks += introduce(f"### `!{name}.{record['mnemonic']}`", record)
        for op in instances(records, "Op", "opName"):
            if op["opDialect"]["def"] == dialect:
                blocks += introduce(f"### `{name}.{op['opName']}`", op)
                blocks.append(format_arguments(records, op))
    return blocks


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--llvm", type=Path, default=Path("/usr/lib/llvm-22"), help="its prefix")
    parser.add_argument("--check", action="store_true", help="only fail if a page is out of date")
    arguments = parser.parse_args()
    for name, make in ("pass", format_passes), ("dialect", format_dialects):
        path = ROOT / f"docs/{name}-reference.md"
        text = "\n\n".join(filter(None, make(arguments.llvm))) + "\n"
        if not arguments.check:
            path.write_text(text)
        elif path.read_text() != text:
            sys.exit(f"{path} is out of date; run scripts/write_references.py")


if __name__ == "__main__":
    main()
