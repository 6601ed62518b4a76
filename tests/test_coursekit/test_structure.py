"""No import cycle, no crowded folder, and no released name that has left its place."""

import ast
import inspect
import tomllib
from graphlib import CycleError, TopologicalSorter
from importlib import import_module

import pytest
from helpers.paths import ROOT

RELEASED = tomllib.loads((ROOT / "tests/fixtures/import_paths_0.1.0.toml").read_text("utf-8"))


def find_modules(root, package):
    """Each module's dotted name, and its file."""
    return {
        ".".join(path.relative_to(root).with_suffix("").parts).removesuffix(".__init__"): path
        for path in (root / package).rglob("*.py")
    }


def with_parents(name):
    parts = name.split(".")
    return {".".join(parts[:end]) for end in range(1, len(parts) + 1)}


def named_modules(path, package, modules):
    """What a file imports: at the top, in a function, for type checking, or by name in a string."""
    tree = ast.parse(path.read_bytes())
    is_dynamic = "import_module(" in ast.unparse(tree)
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = package.rsplit(".", node.level - 1)[0] if node.level else ""
            base = ".".join(filter(None, [base, node.module]))
            for alias in node.names:
                yield f"{base}.{alias.name}" if f"{base}.{alias.name}" in modules else base
        elif is_dynamic and isinstance(node, ast.Constant) and isinstance(node.value, str):
            # A name may be put together, so any module whose name starts like this counts.
            starts = (node.value, f"{package}.{node.value.lstrip('.')}")
            if node.value.strip("."):
                yield from (name for name in modules if "." in name and name.startswith(starts))


def find_cycle(root, package):
    modules, graph = find_modules(root, package), {}
    for name, path in modules.items():
        own_package = name if path.name == "__init__.py" else name.rpartition(".")[0]
        named = set(named_modules(path, own_package, modules))
        # Importing a module runs its packages' __init__ files, unless we are inside them already.
        packages = {parent for each in named for parent in with_parents(each)} - with_parents(name)
        graph[name] = (named | packages) & modules.keys() - {name}
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return error.args[1][::-1]
    return None


@pytest.mark.parametrize("package", ["agentkit", "coursekit"])
def test_there_is_no_import_cycle(package):
    assert find_cycle(ROOT, package) is None


@pytest.mark.parametrize(
    "source",
    [
        "import kit.a",
        "from . import a",
        "def late():\n    from .a import name",
        "if TYPE_CHECKING:\n    from .a import name",
        "import_module('.a', __package__)",
        "import_module('kit.a')",
        "from . import name",
        "from .sub.leaf import other",
    ],
)
def test_each_kind_of_cycle_is_found(tmp_path, source):
    (tmp_path / "kit/sub").mkdir(parents=True)
    for file, text in {
        "__init__": "from .a import name",
        "a": "from .b import other",
        "b": "",
        "sub/__init__": "from ..a import name",
        "sub/leaf": "",
    }.items():
        (tmp_path / f"kit/{file}.py").write_text(text, encoding="utf-8")
    assert find_cycle(tmp_path, "kit") is None
    (tmp_path / "kit/b.py").write_text(source, encoding="utf-8")
    assert {"kit.a", "kit.b"} <= set(find_cycle(tmp_path, "kit"))


@pytest.mark.parametrize(("folder", "limit"), [("agentkit", 27), ("coursekit", 18), ("tests", 6)])
def test_a_folder_has_few_flat_files(folder, limit):
    assert len(list((ROOT / folder).glob("*.py"))) <= limit


def names_defined_in(source):
    """Classes, functions and values. Another name for something that exists is not one."""
    for node in ast.parse(source).body:
        match node:
            case ast.Assign(value=ast.Name() | ast.Attribute()):
                pass
            case ast.Assign(targets=[ast.Name(name)]) | ast.AnnAssign(target=ast.Name(name)):
                yield name
            case ast.ClassDef(name=name) | ast.FunctionDef(name=name):
                yield name


def test_an_import_or_an_alias_is_not_a_definition():
    source = "from .a import b\nc = b\nd = b.d\ne: int = 1\nf = [b]\ndef g(): ..."
    assert list(names_defined_in(source)) == ["e", "f", "g"]


@pytest.mark.parametrize("module", sorted(RELEASED["defined"] | RELEASED["reexported"]))
def test_a_released_name_is_still_in_its_module(module):
    defined, reexported = (RELEASED[kind].get(module, []) for kind in ("defined", "reexported"))
    loaded = import_module(module)
    assert [name for name in defined + reexported if not hasattr(loaded, name)] == []
    assert set(defined) <= set(names_defined_in(inspect.getsource(loaded)))
