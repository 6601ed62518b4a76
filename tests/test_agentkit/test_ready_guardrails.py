"""The ready-made before hooks, judged by what really happened in the world."""

import json
import threading
from decimal import Decimal

import pytest
from helpers.agents import add, call, calls, make_agent, refund_tool
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel

from agentkit import Deny, Run, Tool, ToolError, tool
from agentkit.guardrails import (
    ask_before,
    check_input,
    limit_amount,
    limit_calls,
    limit_total,
    redact,
    require_earlier,
)
from coursekit.shop import Shop


def attempt(tools, hooks, *made, history=(), **more):
    agent = make_agent(calls(*made), "Done.", tools=tools, before_tool=hooks, **more)
    return agent.run("Go.", history=history)


def ran(run):
    return [result.ran for result in run.results]


def refunds(*amounts):
    return [call("refund", amount=amount) for amount in amounts]


def loose_refund(paid):
    """Its schema lets any value through."""
    declaration = {"name": "refund", "parameters": {"type": "object", "properties": {"amount": {}}}}
    return Tool.from_schema(declaration, lambda amount=None: paid.append(amount))


# Amounts

NO_AMOUNTS = [-1, 0, -0.0, True, False, None, [5], {"value": 5}, float("nan"), float("inf")]
NO_AMOUNTS += ["-5", "0", "nan", "inf", "1e2", "1_0", "1,000", "$5", " 5", "5\n", "1/2", ""]
NO_AMOUNTS += ["\N{ARABIC-INDIC DIGIT FIVE}"]


@pytest.mark.parametrize("limit", [limit_amount, limit_total])
@pytest.mark.parametrize("ask", [False, True])
def test_what_is_no_amount_is_refused_and_never_put_to_a_person(limit, ask):
    paid, made = [], [*refunds(*NO_AMOUNTS), call("refund")]
    run = attempt([loose_refund(paid)], [limit("refund", "amount", 500, ask=ask)], *made)
    assert (paid, ran(run)) == ([], [False] * len(made))
    assert run.results[0].content == "Denied: The amount must be a number above 0."


@pytest.mark.parametrize("limit", [limit_amount, limit_total])
def test_large_amounts_are_refused_as_numbers_and_as_text(limit):
    paid = []
    over = [500.01, 1e308, 10**400, "501", "500.0000000000000000000000000000001", "9" * 5000]
    attempt([loose_refund(paid)], [limit("refund", "amount", 500)], *refunds(*over, "500.00"))
    assert paid == ["500.00"]


def test_over_the_limit_a_person_can_decide_and_the_total_counts_it():
    paid = []
    hooks = [limit_amount("refund", "amount", 500, ask=True), limit_total("refund", "amount", 1000)]
    script = calls(*refunds(600, 500, 400)), "Done."
    agent = make_agent(*script, tools=[refund_tool(paid)], before_tool=hooks)
    paused = agent.run("Go.")
    assert (paused.reason, paid) == ("The amount is over the limit of 500.", [])
    assert (agent.resume(paused, approve=True).status, paid) == ("done", [600, 400])


@pytest.mark.parametrize("most", [0.3, Decimal("0.30")])
def test_a_total_does_not_drift(most):
    paid = []
    attempt([refund_tool(paid)], [limit_total("refund", "amount", most)], *refunds(0.1, 0.2, 1e-30))
    assert paid == [0.1, 0.2]


@settings(max_examples=40)
@given(st.lists(st.lists(st.integers(-100, 400), min_size=1, max_size=4), max_size=4))
def test_a_total_agrees_with_counting_cents(turns):
    paid, expected, history = [], [], []
    tools, hooks = [refund_tool(paid)], [limit_total("refund", "amount", 5)]
    for turn in turns:
        history = attempt(
            tools, hooks, *refunds(*(c / 100 for c in turn)), history=history
        ).messages
        for cents in turn:
            expected += [cents] if 0 < cents <= 500 - sum(expected) else []
    assert [round(amount * 100) for amount in paid] == expected


def test_a_total_counts_a_failed_call_and_survives_save_and_load(tmp_path):
    @tool
    def refund(amount: float) -> str:
        raise ToolError("The bank did not answer.")

    hooks = [limit_total(refund, "amount", 500)]
    attempt([refund], hooks, *refunds(400)).save(tmp_path / "run.json")
    history = Run.load(tmp_path / "run.json").messages
    assert ran(attempt([refund], hooks, *refunds(400, 100), history=history)) == [False, True]


# Caps


@tool(read_only=True)
def read(path: str = "a", lines: int = 1) -> str:
    if path == "missing":
        raise ToolError("No such file.")
    return path


def reads(*paths):
    return [call("read", path=path, lines=number) for number, path in enumerate(paths, 1)]


def test_a_cap_holds_for_calls_that_run_side_by_side():
    all_three = threading.Barrier(3)

    @tool(read_only=True)
    def fetch(page: int) -> str:
        all_three.wait(5)  # breaks unless the three really overlap
        return "Page."

    run = attempt([fetch], [limit_calls(fetch, 3)], *(call("fetch", page=n) for n in range(5)))
    assert [result.is_error for result in run.results] == [False] * 3 + [True] * 2
    assert ran(run) == [True] * 3 + [False] * 2


def test_a_total_holds_for_calls_that_run_side_by_side():
    run = attempt([read], [limit_total(read, "lines", 5)], *reads("a", "b", "c"))
    assert ran(run) == [True, True, False]


def test_a_cap_per_argument_counts_failures_and_defaults():
    made = [call("read"), *reads("a", "a", "missing", "missing", "missing", "b")]
    run = attempt([read], [limit_calls(read, 2, per="path")], *made)
    assert ran(run) == [True, True, False, True, True, False, True]
    assert run.results[2].content == (
        "Denied: The limit on read is reached (2 per path). Stop, and tell the user what you tried."
    )


def test_a_cap_can_group_by_a_function_and_cover_several_tools():
    by_name = limit_calls(read, 1, per=lambda call: call.args["path"].lower())
    assert ran(attempt([read], [by_name], *reads("a", "A", "b"))) == [True, False, True]
    both = limit_calls([read, "add"], 1)
    assert ran(attempt([read, add], [both], call("add", a=1), call("read"))) == [True, False]


@pytest.mark.parametrize("each_turn", [False, True])
def test_a_cap_starts_again_only_if_asked_to(each_turn):
    hooks = [limit_calls(read, 1, each_turn=each_turn)]
    history = attempt([read], hooks, *reads("a")).messages
    assert ran(attempt([read], hooks, *reads("b", "c"), history=history)) == [each_turn, False]


def test_an_approval_is_no_new_turn_and_a_declined_call_is_no_attempt():
    paid, hooks = [], [limit_calls("refund", 1, each_turn=True), ask_before("refund")]
    script = calls(call("add", a=1), *refunds(1, 2, 3)), "Done."
    agent = make_agent(*script, tools=[add, refund_tool(paid)], before_tool=hooks)
    run = agent.resume(agent.resume(agent.run("Go."), approve=False), approve=True)
    assert (run.status, ran(run), paid) == ("done", [True, False, True, False], [2])


def test_past_a_cap_a_person_can_decide():
    run = attempt([read], [limit_calls(read, 1, ask=True, reason="More?")], *reads("a", "b"))
    assert (run.reason, run.pending.args["path"]) == ("More?", "b")


# One tool needs another


@pytest.fixture
def shop():
    return Shop()


def verified(shop, only_first=True):
    def owns(call, result):
        (customer,) = json.loads(result.content)
        return shop.lookup_order(call.args["order_id"])["customer_id"] == customer["customer_id"]

    def is_one(result):
        return len(json.loads(result.content)) == 1

    tools = ["process_refund", "lookup_order"]
    return require_earlier(
        tools, "get_customer", matches=owns, succeeded=is_one, only_first=only_first
    )


def who(name):
    return call("get_customer", name_or_email=name)


def pay(order_id):
    return call("process_refund", order_id=order_id, amount=5)


ADA, BEN = who("ada@example.com"), who("Ben Novak")


@pytest.mark.parametrize(
    ("made", "paid"),
    [
        ([ADA, pay("ORD-124")], ["ORD-124"]),
        ([pay("ORD-124"), ADA], []),
        ([ADA, pay("ORD-456")], []),
        ([ADA, pay("ORD-999")], []),
        ([who("Nobody"), pay("ORD-124")], []),
        ([who("Sam Lee"), pay("ORD-201")], []),  # two people have that name
        ([call("get_customer"), pay("ORD-124")], []),
        ([who("Nobody"), who("Sam Lee"), who("slee@example.org"), pay("ORD-202")], ["ORD-202"]),
        ([ADA, BEN, pay("ORD-456"), pay("ORD-124")], ["ORD-124"]),
    ],
)
def test_only_the_verified_customers_order_is_refunded(shop, made, paid):
    attempt(shop.tools, [verified(shop)], *made, after_tool=[redact()])
    assert [refund["order_id"] for refund in shop.refunds] == paid


def test_without_only_first_each_verified_customer_counts(shop):
    run = attempt(shop.tools, [verified(shop, False)], ADA, BEN, pay("ORD-456"), pay("ORD-124"))
    assert ran(run) == [True] * 4


def test_a_denial_says_what_to_do(shop):
    run = attempt(shop.tools, [verified(shop)], pay("ORD-456"), ADA, pay("ORD-456"))
    assert [result.content for result in run.results[::2]] == [
        "Denied: First call get_customer successfully, then try again.",
        "Denied: This does not match what get_customer found. Tell the user.",
    ]


def test_a_read_only_call_waits_for_the_neighbour_that_it_needs(shop):
    looks = [call("lookup_order", order_id=order_id) for order_id in ("ORD-124", "ORD-456")]
    assert ran(attempt(shop.tools, [verified(shop)], ADA, *looks)) == [True, True, False]


def test_a_cut_result_proves_nothing_and_a_later_one_counts_across_turns(shop, tmp_path):
    hooks = [verified(shop)]
    cut = attempt(shop.tools, hooks, ADA, pay("ORD-124"), max_result_chars=60)
    assert ran(cut) == [True, False]
    attempt(shop.tools, hooks, ADA, history=cut.messages).save(tmp_path / "run.json")
    history = Run.load(tmp_path / "run.json").messages
    assert ran(attempt(shop.tools, hooks, pay("ORD-124"), history=history)) == [True]


def test_an_error_is_no_success():
    hooks, one = [require_earlier(add, read)], call("add", a=1)
    run = attempt([read, add], hooks, *reads("missing"), one, *reads("a"), one)
    assert ran(run) == [True, False, True, True]


@pytest.mark.parametrize("matches", [lambda call, result: Deny(), lambda call, result: {}["typo"]])
def test_a_broken_match_denies(matches):
    hooks = [require_earlier(add, read, matches=matches)]
    result = attempt([read, add], hooks, call("read"), call("add", a=1)).results[1]
    assert not result.ran
    assert "failed" in result.content


# The programmer's mistakes


@pytest.mark.parametrize(
    ("hooks", "complaint"),
    [
        ({"before_tool": [ask_before("add", "reed")]}, "'reed'.*Did you mean 'read'"),
        ({"before_tool": [require_earlier("add", "reed")]}, "'reed', which is no tool"),
        ({"before_tool": [require_earlier("ad", "read")]}, "'ad', which is no tool"),
        ({"before_tool": [limit_amount("read", "line", 5)]}, "Did you mean 'lines'"),
        ({"before_tool": [limit_amount("read", "", 5)]}, "no parameter of read"),
        ({"before_tool": [limit_total(["read", "add"], "lines", 5)]}, "no parameter of add"),
        ({"before_tool": [limit_calls("read", 3, per="file")]}, "Use one of: path, lines"),
        ({"after_tool": [ask_before("add")]}, "Put it in before_tool"),
        ({"before_tool": [redact()]}, "Put it in after_tool or on_answer"),
        ({"before_tool": [check_input("x")]}, "Put it in before_run"),
        ({"after_tool": [redact]}, r"call it: after_tool=\[redact\(...\)\]"),
        ({"before_tool": [limit_calls]}, "call it"),
        ({"on_answer": redact()}, "takes a list"),
        ({"before_run": [lambda text: None]}, r"\(text, run\)"),
    ],
)
def test_a_guardrail_that_would_guard_nothing_raises(hooks, complaint):
    with pytest.raises((TypeError, ValueError), match=complaint):
        make_agent(tools=[read, add], **hooks)


def test_a_tools_guard_must_be_about_that_tool():
    with pytest.raises(ValueError, match="guards nothing there"):
        make_agent(tools=[tool(read.function, guard=ask_before("add")), add])
    own = tool(read.function, guard=ask_before("read"))
    assert attempt([own], [], call("read")).status == "paused"


async def always(call, result):
    return False  # never awaited, this would count as true


@pytest.mark.parametrize(
    "make",
    [
        *(
            lambda most=most: limit_amount("a", "b", most)
            for most in (float("nan"), float("inf"), -1, "500", True, None)
        ),
        lambda: limit_calls("a", 2.5),
        lambda: limit_calls("a", -1),
        lambda: limit_calls("a", 1, per=["path"]),
        lambda: limit_calls("a", 1, per=""),
        lambda: ask_before(),
        lambda: ask_before([]),
        lambda: ask_before(print),
        lambda: require_earlier("a", "b", matches=always),
        lambda: require_earlier("a", "b", matches="order_id"),
        lambda: require_earlier("a", "b", succeeded=lambda call, result: True),
        lambda: check_input(),
        lambda: redact("x*"),
        lambda: redact(["a", "b"]),
    ],
)
def test_a_bad_setting_raises_at_once(make):
    with pytest.raises((TypeError, ValueError), match=r"must|Name|no tool|Say what|pattern"):
        make()


def test_each_guardrail_is_named_for_what_it_does():
    hooks = [
        require_earlier(add, read),
        limit_amount(add, "a", 5),
        limit_total(add, "a", 9.5),
        limit_calls(read, 3, per="path", each_turn=True),
        ask_before(add, read),
    ]
    assert make_agent(tools=[add, read], before_tool=hooks).guards == [
        "require_earlier(read before add)",
        "limit_amount(add.a <= 5)",
        "limit_total(add.a <= 9.5)",
        "limit_calls(read <= 3 per path each turn)",
        "ask_before(add/read)",
    ]


# Nested arguments


class Payment(BaseModel):
    amount: Decimal = Decimal(300)
    payee: str = "ada"
    fee: "Payment | None" = None


@tool
def send(payment: Payment | None = None, batch: list[Payment] = (), extra: dict | None = None):
    return "Paid."


def payments(*made):
    return [call("send", payment=payment) for payment in made]


def declared_send(**schema):
    declaration = {"name": "send", "parameters": {"type": "object", **schema}}
    return Tool.from_schema(declaration, lambda **args: "Paid.")


@pytest.mark.parametrize(
    ("hook", "expected"),
    [
        (limit_amount(send, "payment.amount", 300), [True, False, True, True, False]),
        (limit_total(send, "payment.amount", 700), [True, True, False, False, False]),
        (limit_amount(send, "payment.fee.amount", 5), [False, False, False, True, False]),
        (limit_calls(send, 1, per="payment.payee"), [True, False, True, False, True]),
    ],
)
def test_each_limit_reads_a_nested_argument(hook, expected):
    made = payments({}, {"amount": "400"}, {"payee": "bob"}, {"fee": {"amount": 5}}, None)
    assert ran(attempt([send], [hook], *made)) == expected


def test_a_nested_total_holds_across_turns_and_a_save():
    hooks = [limit_total(send, "payment.amount", 500)]
    first = Run.from_json(attempt([send], hooks, *payments({"amount": 400})).to_json())
    made = payments({"amount": 101}, {"amount": 100})
    assert ran(attempt([send], hooks, *made, history=first.messages)) == [False, True]


@pytest.mark.parametrize("limit", [limit_amount, limit_total])
@pytest.mark.parametrize(
    "args",
    [
        {},
        {"amount": 5},
        *({"payment": each} for each in (None, 5, "amount", {}, [{"amount": 5}])),
        *({"payment": {"amount": each}} for each in (None, True, "five", -5, [5], {"value": 5})),
        {"payment.amount": 5, "payment": {"amount": 900}},
        {"payment.amount": 900, "payment": {"amount": 5}},
    ],
)
def test_a_nested_amount_that_cannot_be_read_is_denied(limit, args):
    hook = limit("send", "payment.amount", 500, ask=True)
    [result] = attempt([declared_send()], [hook], call("send", **args)).results
    assert result.content == "Denied: The payment.amount must be a number above 0."


def test_a_name_may_have_a_dot_of_its_own():
    inner = {"properties": {"net.usd": {}}}
    dotted = declared_send(properties={"page": {"type": "integer"}, "page.size": {}, "a.b": inner})
    hooks = [limit_amount("send", "page.size", 5), limit_amount("send", "a.b.net.usd", 5)]
    made = [
        call("send", **{"page": 9, "page.size": size, "a.b": {"net.usd": usd}})
        for size, usd in [(5, 5), (6, 5), (5, 6)]
    ]
    assert ran(attempt([dotted], hooks, *made)) == [True, False, False]


@pytest.mark.parametrize(
    ("path", "hint"),
    [
        ("payment.amuont", "Did you mean 'payment.amount'"),
        ("paymnet.amount", "Use one of: payment, batch, extra"),
        ("payment.fee.amuont", "Did you mean 'payment.fee.amount'"),
        ("payment.amount.value", "Did you mean 'payment.amount'"),
        ("payment.", "Did you mean 'payment'"),
        ("batch.amount", "Use one of: payment, batch, extra"),
    ],
)
def test_a_wrong_path_is_caught_when_the_agent_is_made(path, hint):
    for hook in (limit_total(send, path, 5), limit_calls(send, 5, per=path)):
        with pytest.raises(ValueError, match=f"no parameter of send.*{hint}"):
            make_agent(tools=[send], before_tool=[hook])


def test_any_path_may_lead_into_a_dict():
    made = [call("send", extra={"tip": {"usd": usd}}) for usd in (5, 6)]
    assert ran(attempt([send], [limit_amount(send, "extra.tip.usd", 5)], *made)) == [True, False]
