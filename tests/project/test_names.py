import ast
from collections import Counter
from pathlib import Path

import icereport


def test_no_class_name_is_used_twice():
    sources = Path(icereport.__file__).parent.rglob("*.py")
    trees = [ast.parse(path.read_text(encoding="utf-8")) for path in sources]
    names = Counter(node.name for tree in trees for node in tree.body if type(node) is ast.ClassDef)
    assert len(names) > 100
    assert [name for name, count in names.items() if count > 1] == []
