"""Writes the references and the definitions of ops and options from the TableGen files."""

import argparse
import json
import subprocess
import sys
import textwrap
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
ORIGIN = "`scripts/write_references.py` writes this page from the TableGen files in `include/`."
TYPES = {"int": "integer", "std::optional<double>": "number", "bool": "flag"}
OPTIONS_ORIGIN = "Written by scripts/write_references.py from Options.td."
# Each TypedDict's bases, and the commands whose common options it adds to theirs.
PYTHON_CLASSES: dict[str, tuple[str, set[str]]] = {
    "CutOptions": ("TypedDict", set()),
    "ShapeOptions": ("CutOptions", set()),
    "DataOptions": ("TypedDict", {"compile", "calibrate", "eval"}),
    "LabelOptions": ("TypedDict", {"compile", "eval"}),
    "CalibrateOptions": ("ShapeOptions, DataOptions", {"compile", "calibrate"}),
    "EvaluateOptions": ("CutOptions, DataOptions, LabelOptions", {"eval"}),
    "CompileOptions": ("CalibrateOptions, LabelOptions", {"compile"}),
}
PYTHON_START = f'''"""{OPTIONS_ORIGIN}"""

import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeAlias, TypedDict

Path: TypeAlias = str | os.PathLike[str]
Numbers: TypeAlias = float | str | Sequence[float]
Sizes: TypeAlias = int | str | Sequence[int]
Texts: TypeAlias = str | Sequence[str]
Mode: TypeAlias = Literal["auto", "on", "off"] | bool'''

Record = dict[str, Any]


def read_records(llvm: Path, *markers: str) -> dict[str, Any]:
    """The records of all TableGen files that hold one of `markers`."""
    files = [
        path
        for path in sorted(ROOT.glob("include/**/*.td"))
        if any(marker in path.read_text() for marker in markers)
    ]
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
    kind = "list" if "ListOption" in option["!superclasses"] else TYPES.get(option["type"], "text")
    default = option["defaultValue"].strip('"')
    shown = f"`{default}`" if default else ""
    return f"| `{option['argument']}` | {kind} | {shown} | {option['description']} |"


def format_passes(llvm: Path) -> list[str]:
    records = read_records(llvm, "Pass<")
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


def format_keys(records: dict[str, Any], attribute: Record) -> str:
    mnemonics = {
        each["cppClassName"]: f"`#tune.{each['mnemonic']}`"
        for each in instances(records, "Record", "mnemonic")
    }
    rows = ["| Key | Holds | Required |", "|---|---|---|"]
    for parameter, name in attribute["parameters"]["args"]:
        key = records[parameter["def"]]
        holds = " ".join(mnemonics.get(word, word) for word in key["summary"].split())
        rows.append(f"| `{name}` | {holds} | {'' if key['initialValue'] else 'yes'} |")
    return "\n".join(rows)


def format_dialects(llvm: Path) -> list[str]:
    records = read_records(llvm, "Op<", "AttrDef<")
    blocks = [
        "# Dialect reference",
        f"{ORIGIN}\n[Dialects](dialects.md) has examples, and [Passes](passes.md#attributes) says"
        " where each attribute stands.",
    ]
    for dialect in "Tune_Dialect", "Kernel_Dialect":
        name = records[dialect]["name"]
        blocks += introduce(f"## The `{name}` dialect", records[dialect])
        for record in instances(records, "TypeDef", "mnemonic"):
            if record["dialect"]["def"] == dialect:
                blocks += introduce(f"### `!{name}.{record['mnemonic']}`", record)
        for record in instances(records, "AttrDef", "mnemonic"):
            if record["dialect"]["def"] == dialect:
                blocks += introduce(f"### `#{name}.{record['mnemonic']}`", record)
        for op in instances(records, "Op", "opName"):
            if op["opDialect"]["def"] == dialect:
                blocks += introduce(f"### `{name}.{op['opName']}`", op)
                blocks.append(format_arguments(records, op))
        for record in instances(records, "Record", "mnemonic"):
            if record["dialect"]["def"] == dialect:
                blocks += introduce(f"### `#{name}.{record['mnemonic']}`", record)
                blocks.append(format_keys(records, record))
    return blocks


def camel_case(name: str) -> str:
    return name.title().replace("_", "")


def format_enum(name: str, cases: dict[str, str]) -> str:
    """`cases` maps each enumerator to its name in files."""
    names = ", ".join(f'"{text}"' for text in cases.values())
    return "\n".join(
        textwrap.fill(line, 100, subsequent_indent="    ")
        for line in (
            f"enum class {name} : uint8_t {{ {', '.join(cases)} }};",
            f"template <> inline constexpr auto enumNames<{name}> = makeNames({names});",
        )
    )


def format_struct(records: dict[str, Any], name: str, op: Record) -> str:
    members, fields, operands = [], [], []
    for field in (records[each["def"]] for each in op["fields"]):
        member = field["name"][0] + camel_case(field["name"])[1:]
        members.append(f"{field['cppType']} {member} = {field['initialValue'] or '{}'};")
        optional = ", true" if field["initialValue"] else ""
        fields.append(f'OpField{{"{field["name"]}", &{name}::{member}{optional}}}')
    for operand in (records[each["def"]] for each in op["layerOperands"]):
        role = f", OperandRole::{operand['role']}" + (", true" if operand["isOptional"] else "")
        operands.append(f'{{"{operand["name"]}"{role.removesuffix(", OperandRole::Activation")}}}')
    traits = {"kind": f"OpKind::{name}", "operands": "operands"}
    traits["family"] = f"OpFamily::{op['opFamily']}"
    traits["integerResult"] = f"IntegerResult::{op['integerResult']}"
    traits |= dict.fromkeys(op["flags"], "true")
    if op["maxResults"] > 1:
        traits["maxResults"] = str(op["maxResults"])
    is_plain = list(traits)[-1] == "integerResult"
    info = ", ".join(value if is_plain else f".{key} = {value}" for key, value in traits.items())
    lines = [
        *members,
        *([f"static constexpr std::tuple fields = {{{', '.join(fields)}}};"] if fields else []),
        f"static constexpr OperandInfo operands[] = {{{', '.join(operands)}}};",
        f"static constexpr OpInfo info = {{{info}}};",
    ]
    body = (textwrap.fill(f"  {line}", 120, subsequent_indent=" " * 6) for line in lines)
    return "\n".join([f"struct {name} {{", *body, "};"])


def format_op_definitions(llvm: Path) -> list[str]:
    """The runtime builds without TableGen, so this file is kept in the repository."""
    records = read_records(llvm, "Op<")
    ops = {
        op["!name"].removeprefix("Tune_").removesuffix("Op"): op
        for op in instances(records, "Tune_LayerOp", "opName")
    }
    enums = [
        format_enum(enum["enumName"], {camel_case(case): case for case in enum["cases"]})
        for enum in instances(records, "Tune_EnumAttr", "enumName")
        if enum["cases"]
    ]
    variant = f"using Any = std::variant<{', '.join(ops)}>;"
    return [
        "// Written by scripts/write_references.py from TuneOps.td. Op.h includes it.",
        "#ifdef TUNE_OP_ENUMS",
        format_enum("OpKind", {name: op["opName"] for name, op in ops.items()}),
        *enums,
        "#else",
        *(format_struct(records, name, op) for name, op in ops.items()),
        textwrap.fill(variant, 100, subsequent_indent="    "),
        "#endif",
    ]


def in_source_order(records: dict[str, Any], kind: str) -> list[Record]:
    found = (records[name] for name in records["!instanceof"][kind])
    return sorted(found, key=lambda record: int(record["!locs"][0].rpartition(":")[2]))


def quote_all(texts: list[str]) -> str:
    return ", ".join(map(json.dumps, texts))


def format_option_definitions(llvm: Path) -> list[str]:
    records = read_records(llvm, "class Tune_Info")
    options = [each for each in in_source_order(records, "Tune_Info") if "cppName" in each]
    lines = ["#ifdef TUNE_RULE"]
    for rule in in_source_order(records, "Tune_Rule"):
        if unknown := set(rule["others"]) - {option["flag"] for option in options}:
            sys.exit(f"rule {rule['!name']} names {unknown}, which is no option")
        fields = json.dumps([bool(rule["needs"]), bool(rule["holdsForPasses"]), rule["message"]])
        lines.append(f"TUNE_RULE({rule['!name']}, {fields[1:-1]}, {{{quote_all(rule['others'])}}})")
    lines += ["#undef TUNE_RULE", "#else"]
    for option in options:
        is_list = "ListOption" in option["!superclasses"]
        parts = [
            option["cppName"],
            f"std::vector<{option['type']}>" if is_list else option["type"],
            option["defaultValue"],
            quote_all([option[key] for key in ("argument", "flag", "alias", "value")]),
            json.dumps(option["description"]),
            json.dumps(bool(option["repeatable"])),
            *(f"{{{quote_all(option[key])}}}" for key in ("users", "choices")),
            f"{{{', '.join(option['range'])}}}",
            f"{{{', '.join(rule['def'] for rule in option['rules'])}}}",
        ]
        lines.append(f"TUNE_OPTION({', '.join(parts)})")
    return [f"// {OPTIONS_ORIGIN}", "\n".join([*lines, "#undef TUNE_OPTION", "#endif"])]


def format_read_options(llvm: Path) -> list[str]:
    """tune-run builds without TableGen and without the compiler's options."""
    rows = []
    for option in in_source_order(read_records(llvm, "class Tune_Info"), "Tune_Reading"):
        users = option["users"]
        use = "Calibration" if "calibrate" in users else "Validation" if "eval" in users else "Both"
        texts = quote_all([option[key] for key in ("flag", "value", "description")])
        rows.append(f"{{{texts}, DataUse::{use}}},")
    return [f"// {OPTIONS_ORIGIN}", "\n".join(rows)]


def annotate(option: Record) -> str:
    kind: str = option["python"]
    if option["choices"] and kind in ("int", "str"):
        choices = ", ".join(option["choices"]) if kind == "int" else quote_all(option["choices"])
        kind = f"Literal[{choices}]"
    return kind if kind == "bool" else f"{kind} | None"


def format_python_options(llvm: Path) -> list[str]:
    options = in_source_order(read_records(llvm, "class Tune_Info"), "Tune_Info")
    members: dict[str, list[str]] = {name: [] for name in PYTHON_CLASSES}
    for option in options:
        option["keyword"] = option["flag"].replace("-", "_")
        if not option["python"]:
            continue
        users = set(option["users"]) - {"pipeline"}
        owner = option["pythonClass"] or next(
            name for name, (_, commands) in PYTHON_CLASSES.items() if commands == users
        )
        alias = [option["alias"][2:]] if option["alias"].startswith("--") else []
        members[owner] += (f"    {key}: {annotate(option)}" for key in [option["keyword"], *alias])
    sets = {
        "REPEATED": [each for each in options if each["repeatable"]],
        "SHAPES": [each for each in options if each["value"].endswith(("SHAPE", "HxW"))],
        "MODES": [each for each in options if each["python"] == "Mode"],
    }
    return [
        PYTHON_START,
        "\n".join(
            f"{name} = {{\n" + "".join(f'    "{each["keyword"]}",\n' for each in chosen) + "}"
            for name, chosen in sets.items()
        ),
        *(
            "\n".join([f"\nclass {name}({bases}, total=False):", *members[name]])
            for name, (bases, _) in PYTHON_CLASSES.items()
        ),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--llvm", type=Path, default=Path("/usr/lib/llvm-22"), help="its prefix")
    parser.add_argument("--check", action="store_true", help="only fail if a page is out of date")
    arguments = parser.parse_args()
    for name, make in {
        "docs/pass-reference.md": format_passes,
        "docs/dialect-reference.md": format_dialects,
        "include/tune/Runtime/OpDefs.inc": format_op_definitions,
        "include/tune/Context/OptionDefs.inc": format_option_definitions,
        "lib/Data/ReadOptionDefs.inc": format_read_options,
        "python/tune_mlir/_keywords.py": format_python_options,
    }.items():
        path = ROOT / name
        text = "\n\n".join(filter(None, make(arguments.llvm))) + "\n"
        if not arguments.check:
            path.write_text(text)
        elif path.read_text() != text:
            sys.exit(f"{path} is out of date; run scripts/write_references.py")


if __name__ == "__main__":
    main()
