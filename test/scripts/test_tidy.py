import subprocess

import pytest

import tidy

FILES = {
    ".gitignore": "build/",
    ".clang-tidy": "Checks: bugprone-*",
    "CMakeLists.txt": """
        cmake_minimum_required(VERSION 3.25)
        project(Example CXX)
        add_library(example OBJECT user.cpp other.cpp)
        target_precompile_headers(example PRIVATE <cstddef>)
    """,
    "inner.h": "",
    "outer.h": '#include "inner.h"',
    "user.cpp": '#include "outer.h"',
    "other.cpp": "",
}


@pytest.fixture
def project(tmp_path):
    root = tmp_path.resolve() / "a project"
    root.mkdir()
    for name, text in FILES.items():
        (root / name).write_text(text + "\n")
    for command in (
        "git init",
        "git add .",
        "git -c user.name=test -c user.email=test@example.com commit --no-gpg-sign -m first",
        "cmake -G Ninja -B build -DCMAKE_CXX_COMPILER=clang++-22 -DCMAKE_CXX_COMPILER_WORKS=ON"
        " -DCMAKE_EXPORT_COMPILE_COMMANDS=ON",
        "cmake --build build",
    ):
        subprocess.run(command.split(), cwd=root, check=True)
    return root


def test_a_change_selects_the_files_that_it_can_affect(project):
    units = tidy.find_units(project, [project / "build"])

    def selected(commit="HEAD"):
        changed = tidy.changed_files(project, commit)
        return {unit.source.name for unit in tidy.affected(units, changed)}

    assert selected() == set()
    assert selected("0" * 40) == {"user.cpp", "other.cpp"}
    (project / "inner.h").write_text("int changed();\n")
    assert selected() == {"user.cpp"}
    (project / ".clang-tidy").write_text("Checks: misc-*\n")
    assert selected() == {"user.cpp", "other.cpp"}
