"""From a notebook's cells to the text of a module: the stages' names, and all that they use."""

import ast
import builtins
import symtable
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from ..common.strip_answers import without_markers

# Each stage's title, and the names that it puts into the library, in their order in the file.
STAGES = {
    "The agent loop": """JSON ToolCall ToolResult UserMessage Reply ToolResults Message ToolError
        Tool Request Model Run refusal execute_tool record_result add_reply run_loop""",
    "Allowed tools": "AgentDefinition Hook Agent select_tools run_call",
    "The request": "ask_model start_run",
    "Tools and providers": """JSON_TYPES has_type tool validate_arguments STOPS declare
        to_anthropic ask_anthropic to_gemini ask_gemini to_openai ask_openai
        drop_stale_thinking connect""",
    "Guardrails": "Ask Deny run_before_hooks run_after_hooks guard_call apply_decision",
    "Tests": "scripted",
    "Memory": "count_tokens window Note words rank_notes Memory",
}
LIBRARY = [name for names in STAGES.values() for name in names.split()]
CHANGING_METHODS = {"add", "append", "extend", "insert", "register", "setdefault", "update"}
TESTS = ["refund_agent", "refund_call", "test_the_loop", "test_the_guardrails"]

LIBRARY_DOCSTRING = '''\
"""An LLM agent library in one file: a loop, tools, guardrails, memory and three providers.

    agent = Agent(definition, connect("anthropic:ID"), tools, before_tool=[refund_limit])
    run = agent.run("Refund my lamp.")
    if run.status == "paused":
        run = agent.resume(run, approve=True)

Start reading at `run_loop`. The file needs only the standard library, and the SDK of the provider
that you connect to. Its names are those of `agentkit`, so a program moves up by changing an import.

It leaves out images, metadata, streaming, events, subagents, parallel calls, timeouts, saved runs,
token budgets and a test for repeated calls. A tool's parameters are str, int, float or bool, and
its result is never cut. A provider's error is raised as it comes, and that run is lost. A history
that holds calls can go back only to the provider that made them. For an OpenAI model that refuses
`reasoning_effort`, take that setting out of `ask_openai`. `Memory` needs SQLite 3.35 or later.
"""'''
TESTS_DOCSTRING = '"""Tests for my_agentkit.py. Run them with pytest."""'


@dataclass(frozen=True)
class Import:
    module: str  # "" for a plain `import name`
    name: str  # with any `as`


Definitions = dict[str, str | Import]  # by name, the statement that gives it its value


@dataclass
class Module:
    """Some definitions, each after those that it uses."""

    definitions: Definitions
    elsewhere: Iterable[str]  # names that have a place of their own, and so are not pulled in
    sections: dict[str, list[str]] = field(default_factory=dict)  # statements, by heading
    imports: set[Import] = field(default_factory=set)
    missing: set[str] = field(default_factory=set)
    _seen: set[str] = field(default_factory=set)

    def add(self, heading: str, name: str) -> None:
        if name in self._seen:
            return
        self._seen.add(name)
        definition = self.definitions.get(name)
        if isinstance(definition, Import):
            self.imports.add(definition)
        elif definition:
            for used in sorted(_global_names(definition).difference(self.elsewhere)):
                self.add(heading, used)
            if not any(definition in section for section in self.sections.values()):
                self.sections.setdefault(heading, []).append(definition)  # `a, b = ...` is one
        elif not hasattr(builtins, name):
            self.missing.add(name)

    def text(self, docstring: str) -> str:
        parts = []
        for heading, statements in self.sections.items():
            parts += [f"# {f'{heading} ':-<98}"] if heading else []
            parts += statements
        gap = "\n\n" if parts[0].startswith("#") else "\n\n\n"
        return f"{docstring}\n\n{_import_lines(self.imports)}{gap}" + "\n\n\n".join(parts) + "\n"

    @property
    def third_party(self) -> set[str]:
        roots = {(each.module or each.name).split()[0].split(".")[0] for each in self.imports}
        return roots - sys.stdlib_module_names


def library_module(definitions: Definitions, last_stage: int = len(STAGES) - 1) -> Module:
    module = Module(definitions, LIBRARY)
    for number, (title, names) in enumerate(list(STAGES.items())[: last_stage + 1]):
        for name in names.split():
            module.add(f"Stage {number}: {title}", name)
    return module


def tests_module(definitions: Definitions) -> Module:
    """The tests import the library's helpers too, since a copy of a class is another class."""
    library = library_module(definitions).sections.values()
    statements = [statement for section in library for statement in section]
    imports = {n: Import("my_agentkit", n) for n, each in definitions.items() if each in statements}
    module = Module(definitions | imports, ())
    for name in TESTS:
        module.add("", name)
    return module


def whole_source(definitions: Definitions) -> str:
    """The library and its tests as one module."""
    module = library_module(definitions)
    for name in TESTS:
        module.add("Its tests", name)
    return module.text('"""Written by `agentkit build`, from solutions/my_agentkit.ipynb."""')


def read_definitions(cells: Iterable[str]) -> Definitions:
    """The latest top-level definition of each name. A cell that does not parse never ran."""
    found: Definitions = {}
    for cell in cells:
        with suppress(SyntaxError):
            _read_cell(without_markers(cell), found)
    return found


def lines_of_code(source: str) -> int:
    """The lines that are not blank, a comment or part of a docstring."""
    lines = dict(enumerate(source.split("\n"), start=1))
    for node in ast.walk(ast.parse(source)):
        kinds = (ast.Module, ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)
        if isinstance(node, kinds) and ast.get_docstring(node) is not None:
            for number in range(node.body[0].lineno, (node.body[0].end_lineno or 0) + 1):
                lines.pop(number, None)
    return sum(line.strip()[:1] not in ("", "#") for line in lines.values())


def _read_cell(cell: str, found: Definitions) -> None:
    """Add the cell's definitions. A statement that changes a value joins that value's own."""
    lines = cell.split("\n")
    assigned: set[str] = set()  # in this cell
    for node in ast.parse(cell).body:
        first = min(each.lineno for each in [node, *getattr(node, "decorator_list", [])])
        text = "\n".join(lines[first - 1 : node.end_lineno])
        changed = set(_changed_names(node, assigned))
        defined = set()
        match node:
            case ast.Import(aliases) | ast.ImportFrom(_, aliases):
                for alias in aliases:
                    name = alias.asname or alias.name.partition(".")[0]
                    found[name] = Import(getattr(node, "module", ""), ast.unparse(alias))
            case ast.FunctionDef(name) | ast.ClassDef(name):
                defined = {name}
            case ast.Assign() | ast.AnnAssign():
                symbols = symtable.symtable(text, "cell", "exec").get_symbols()
                defined = {each.get_name() for each in symbols if each.is_assigned()}
                changed |= defined & {s.get_name() for s in symbols if s.is_referenced()}
                assigned |= defined
        if earlier := [old for n, old in found.items() if n in changed and isinstance(old, str)]:
            gap = "\n\n\n" if text.startswith("@") else "\n"
            text = gap.join([*dict.fromkeys(earlier), text])
            defined |= {name for name, old in found.items() if old in earlier}
        found |= dict.fromkeys(defined, text)


def _changed_names(node: ast.AST, assigned: set[str]) -> Iterator[str]:
    """The values that a statement changes, as one does that fills a table or registers a case."""
    match node:
        case ast.FunctionDef(decorator_list=decorators) | ast.ClassDef(decorator_list=decorators):
            for each in decorators:
                if isinstance(method := getattr(each, "func", each), ast.Attribute):
                    yield _root(method)
        case ast.Subscript(ctx=ast.Store()) | ast.Attribute(ctx=ast.Store()):
            yield _root(node)
        case ast.AugAssign(target):
            yield _root(target)
        case ast.Expr(ast.Call(ast.Attribute(value, method_name))):
            if method_name in CHANGING_METHODS or _root(value) in assigned:
                yield _root(value)
        case _:
            for child in ast.iter_child_nodes(node):
                yield from _changed_names(child, assigned)


def _root(node: ast.AST) -> str:
    """The name with which an expression such as `a.b[0]` starts, if there is one."""
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return node.id if isinstance(node, ast.Name) else ""


def _global_names(statement: str) -> set[str]:
    def walk(table: symtable.SymbolTable) -> Iterator[str]:
        yield from (
            s.get_name() for s in table.get_symbols() if s.is_global() and s.is_referenced()
        )
        for child in table.get_children():
            yield from walk(child)

    module = symtable.symtable(statement, "cell", "exec")
    names = set(walk(module)) - {s.get_name() for s in module.get_symbols() if s.is_assigned()}
    return {name for name in names if not name.startswith(("__", "."))}  # the compiler's own


def _import_lines(imports: set[Import]) -> str:
    """As isort has them: plain imports first, and then constants, classes and functions."""
    by_module = defaultdict(list)
    for each in sorted(imports, key=lambda each: (not each.name.isupper(), each.name)):
        by_module[each.module].append(each.name)
    lines = [f"import {name}" for name in by_module.pop("", [])]
    lines += [
        f"from {module} import {', '.join(by_module[module])}" for module in sorted(by_module)
    ]
    return "\n".join(lines)
