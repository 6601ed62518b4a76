"""The shop: customers, orders and refunds in SQLite, help pages, and the tools that use them."""

import re
import shutil
import sqlite3
import tempfile
import weakref
from contextlib import closing
from pathlib import Path
from typing import Any

from agentkit import ToolError

from ..worlds.cached_tools import cached_tool

HERE = Path(__file__).parent
TODAY = "2026-03-10"  # the shop's clock stands still, so that results are the same on every day
# Drawn to look like a photo. A recording holds its digest, so a change needs a new recording.
RECEIPT = HERE / "receipt.png"

Row = dict[str, Any]


class Shop:
    """A fresh shop in a temporary folder. Its tools are attributes, and `tools` lists them all.

    Recorded requests quote the tools' docstrings and results: a change needs a new recording.
    """

    def __init__(self) -> None:
        folder = tempfile.mkdtemp(prefix="agentkit-shop-")
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        self.path = Path(folder, "shop.db")
        script = (HERE / "data.sql").read_text(encoding="utf-8")
        with closing(self._connect()) as connection:
            connection.executescript(f"BEGIN;\n{script}\nCOMMIT;")
        self.help_pages = {
            page.stem: page.read_text(encoding="utf-8") for page in sorted(HERE.glob("help/*.md"))
        }

        @cached_tool(read_only=True)
        def lookup_order(order_id: str) -> Row:
            """Get one order's item, total and delivery status by its order id."""
            orders = self.query("SELECT * FROM orders WHERE order_id = ?", order_id)
            if not orders:
                raise ToolError(f"No order has the id {order_id!r}.")
            return orders[0]

        @cached_tool(read_only=True)
        def get_customer(name_or_email: str) -> list[Row]:
            """Find customers by full name or email. Returns a list of all who match."""
            return self.query(
                "SELECT customer_id, name, email, city FROM customers"
                " WHERE lower(?) IN (lower(name), lower(email)) ORDER BY customer_id",
                name_or_email.strip(),
            )

        @cached_tool(read_only=True)
        def list_orders(customer_id: str) -> list[Row]:
            """List a customer's orders. Takes a customer id from get_customer."""
            if not self.query("SELECT 1 FROM customers WHERE customer_id = ?", customer_id):
                raise ToolError(f"No customer has the id {customer_id!r}. Use get_customer first.")
            return self.query(
                "SELECT order_id, item, status FROM orders WHERE customer_id = ? ORDER BY order_id",
                customer_id,
            )

        @cached_tool(read_only=True)
        def search_help(query: str) -> list[str]:
            """Search the shop's help pages for its policies. Returns the best match, if any."""
            scores = {page: len(_stems(query) & _stems(page)) for page in self.help_pages.values()}
            best = max(scores, key=scores.__getitem__)
            return [" ".join(best.split()[2:])] if scores[best] else []

        # It pays whatever it is told to, like many a real payment API. Guardrails set the limits.
        @cached_tool()
        def process_refund(order_id: str, amount: float) -> str:
            """Pay money back to the customer for an order. The amount is in dollars."""
            lookup_order(order_id)
            if amount <= 0:
                raise ToolError("The amount must be above 0.")
            self.query("INSERT INTO refunds VALUES (NULL, ?, ?, ?)", order_id, amount, TODAY)
            return f"Refunded ${amount:.2f} for {order_id}."

        @cached_tool()
        def escalate_to_human(summary: str) -> str:
            """Hand the case to a member of staff, with a summary of the problem."""
            self.query("INSERT INTO tickets VALUES (NULL, ?, ?)", summary, TODAY)
            return "A member of staff will reply within one working day."

        self.lookup_order, self.get_customer = lookup_order, get_customer
        self.list_orders, self.search_help = list_orders, search_help
        self.process_refund, self.escalate_to_human = process_refund, escalate_to_human
        self.tools = [
            lookup_order,
            get_customer,
            list_orders,
            search_help,
            process_refund,
            escalate_to_human,
        ]

    def __repr__(self) -> str:
        return f"Shop(tools={[tool.name for tool in self.tools]})"

    @property
    def refunds(self) -> list[Row]:
        """The money that has really left the shop."""
        return self.query("SELECT order_id, amount FROM refunds ORDER BY refund_id")

    def query(self, sql: str, *values: object) -> list[Row]:
        """Run one SQL statement, with a value for each `?`, and return its rows."""
        # Read-only tools run on worker threads, and a connection belongs to the thread that
        # opened it. So each call opens its own.
        with closing(self._connect()) as connection, connection:
            return [dict(row) for row in connection.execute(sql, values)]

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(self.path)
        connection.row_factory = sqlite3.Row
        connection.execute("PRAGMA synchronous = OFF")  # a throwaway file need not survive a crash
        return connection


def _stems(text: str) -> set[str]:
    return {word[:4] for word in re.findall(r"[a-z]{4,}", text.lower())}
