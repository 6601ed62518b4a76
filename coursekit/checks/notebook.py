"""The little that checks do differently inside a notebook."""

import ast
import html
import sys
from typing import Any

GREEN, BLUE = "#2e9e4f", "#3b82c4"  # each shows on a light and on a dark theme


def _shell() -> Any:
    ipython = sys.modules.get("IPython")  # importing it would slow down the command line
    return ipython.get_ipython() if ipython else None


def show(title: str, text: str, colour: str) -> None:
    shell = _shell()
    if shell is None:
        return print(title, text, sep="\n")
    style = f"border-left: 4px solid {colour}; background: {colour}1a; padding: 0.5em 0.8em"
    body = html.escape(text).replace("\n", "<br>")
    box = f'<div style="{style}"><b>{html.escape(title)}</b><br>{body}</div>'
    shell.display_pub.publish({"text/plain": f"{title}\n{text}", "text/html": box})


class UnrunAnswers(ast.NodeTransformer):
    """In a cell of just `check("00.1", answer)`, read an undefined name as `...`.

    A student who skipped the answer's cell is then told so, and not shown a NameError.
    """

    def visit_Module(self, cell: ast.Module) -> ast.Module:
        match cell.body:
            case [ast.Expr(ast.Call(ast.Name("check"), [ast.Constant(str()), *_]) as call)]:
                for position, argument in enumerate(call.args):
                    if isinstance(argument, ast.Name) and argument.id not in _shell().user_ns:
                        call.args[position] = ast.copy_location(ast.Constant(...), argument)
        return cell


def watch_for_unrun_answers() -> None:
    if shell := _shell():
        shell.ast_transformers.append(UnrunAnswers())
