import ast
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import icereport


def test_no_class_name_is_used_twice():
    sources = Path(icereport.__file__).parent.rglob("*.py")
    trees = [ast.parse(path.read_text(encoding="utf-8")) for path in sources]
    names = Counter(node.name for tree in trees for node in tree.body if type(node) is ast.ClassDef)
    assert len(names) > 100
    assert [name for name, count in names.items() if count > 1] == []


def test_no_module_imports_itself_through_others():
    package = Path(icereport.__file__).parent
    paths = {
        ".".join(path.relative_to(package.parent).with_suffix("").parts).removesuffix(
            ".__init__"
        ): path
        for path in package.rglob("*.py")
    }

    def imported(path):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom):
                for alias in node.names:
                    submodule = f"{node.module}.{alias.name}"
                    yield submodule if submodule in paths else node.module

    graph = {name: paths.keys() & imported(path) for name, path in paths.items()}
    assert len(list(TopologicalSorter(graph).static_order())) == len(paths)  # a cycle raises
