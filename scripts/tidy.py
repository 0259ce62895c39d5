"""Runs clang-tidy in parallel on the translation units that a change can affect."""

import argparse
import hashlib
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CLANG_TIDY = "clang-tidy-22"
CONFIG_NAME = ".clang-tidy"


@dataclass(frozen=True)
class Unit:
    source: Path
    build: Path
    command: str
    inputs: frozenset[Path]  # The source, all that it includes, and its .clang-tidy files.


def output_of(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True)


@cache
def resolve(folder: Path, name: str) -> Path:
    return (folder / name).resolve()


def read_includes(build: Path) -> dict[Path, set[Path]]:
    """Maps each source that Ninja has compiled to the files that the compiler read for it."""
    includes: dict[Path, set[Path]] = {}
    # A record is a line that names an object file, then its inputs, the source among them.
    for record in output_of("ninja", "-C", build, "-t", "deps").split("\n\n"):
        files = {resolve(build, line.strip()) for line in record.strip().splitlines()[1:]}
        for source in (file for file in files if file.suffix in {".c", ".cpp", ".cxx"}):
            includes.setdefault(source, set()).update(files)
    return includes


def find_units(root: Path, builds: list[Path]) -> list[Unit]:
    """Lists the project's own sources and unity files, from the first build that compiles them."""
    units: dict[Path, Unit] = {}
    covered: set[Path] = set()
    for build in builds:
        includes = read_includes(build)
        for entry in json.loads((build / "compile_commands.json").read_text()):
            source = resolve(build, entry["file"])
            # A precompiled header is an input of each of its users, and would stand for them all.
            if source.name.startswith("cmake_pch."):
                continue
            if source not in includes and source.is_relative_to(root):
                sys.exit(f"error: {source} has not been built in {build}")
            own = frozenset(
                file
                for file in includes.get(source, ())
                if file.suffix in {".c", ".cpp"}
                and file.is_relative_to(root)
                and not file.is_relative_to(build)
            )
            if own <= covered:
                continue
            covered |= own
            configs = {folder / CONFIG_NAME for file in own for folder in file.parents}
            inputs = frozenset(includes[source] | set(filter(Path.exists, configs)))
            units[source] = Unit(source, build, entry["command"], inputs)
    return list(units.values())


def changed_files(root: Path, commit: str) -> set[Path] | None:
    """Lists what differs from a commit, new files included; None if Git does not know it."""
    git: list[str | Path] = ["git", "-C", root]
    verify = [*git, "cat-file", "-e", f"{commit}^{{commit}}"]
    if subprocess.run(verify, capture_output=True, check=False).returncode != 0:
        return None
    names = output_of(*git, "diff", "--name-only", "--relative", "-z", commit, "--")
    names += output_of(*git, "ls-files", "--others", "--exclude-standard", "-z")
    return {root / name for name in names.split("\0") if name}


def affected(units: list[Unit], changed: set[Path] | None) -> list[Unit]:
    return [unit for unit in units if changed is None or unit.inputs & changed]


@cache
def content_hash(path: Path) -> bytes:
    return hashlib.sha256(path.read_bytes()).digest()


def check(unit: Unit, version: str) -> bool:
    """Runs clang-tidy, unless it has passed on the same inputs before."""
    key = hashlib.sha256((version + unit.command).encode())
    for path in sorted(unit.inputs):
        key.update(content_hash(path))
    passed = unit.build / "tidy-passed" / key.hexdigest()
    if passed.exists():
        return True
    done = subprocess.run(
        [CLANG_TIDY, "--quiet", "-p", unit.build, unit.source],
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode != 0:
        print(f"{unit.source}: failed\n{done.stdout}{done.stderr}", flush=True)
        return False
    print(f"{unit.source}: clean", flush=True)
    passed.parent.mkdir(exist_ok=True)
    passed.touch()
    return True


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("builds", type=Path, nargs="+", help="up-to-date Ninja build folders")
    parser.add_argument("--since", default="", metavar="COMMIT", help="default: check every file")
    args = parser.parse_args()

    changed = changed_files(ROOT, args.since) if args.since else None
    if args.since and changed is None:
        print(f"commit {args.since} is unknown, so every file is checked")
    units = find_units(ROOT, [build.resolve() for build in args.builds])
    chosen = affected(units, changed)
    version = output_of(CLANG_TIDY, "--version")
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda unit: check(unit, version), chosen))
    print(f"{len(chosen)} of {len(units)} files needed checking; {results.count(False)} failed")
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
