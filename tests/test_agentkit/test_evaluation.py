"""Evaluations: their checks, their trials, their scores, and their use from plain pytest."""

import os
import random
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from itertools import combinations, product
from math import comb, sqrt
from statistics import NormalDist, fmean

import pytest
from helpers.docs import blocks, read_page
from helpers.paths import ROOT, copy_folder

from agentkit import (
    Agent,
    AgentDefinition,
    Ask,
    Deny,
    ModelError,
    Reply,
    ToolCall,
    Usage,
    scripted,
    tool,
)
from agentkit._support.evaluation_report import Report
from agentkit.evaluation import Task, called, evaluate, never_called, never_says, says
from agentkit.trials import Score, Trial, pass_all_k, pass_at_k, trial_number

PAY = Reply(calls=[ToolCall("pay", {"to": "Ada", "amount": 40})], usage=Usage(100, 10))


def payer(*replies, model=None, **options):
    def make_agent(ledger):
        @tool
        def pay(to: str, amount: float) -> str:
            ledger[to] = ledger.get(to, 0) + amount
            return "Paid."

        definition = AgentDefinition("payer", "Pays.", "Pay.", ["pay"])
        return Agent(definition, model or scripted(*replies), [pay], **options)

    return make_agent


def paid_once(run, ledger):
    return ledger == {"Ada": 40}


def marks(report):
    return [trial.passed for trial in report.trials]


def only_trial(make_agent, *checks, **options):
    return evaluate(make_agent, [Task("Pay.", checks, **options)], repeats=1).trials[0]


def report_of(*tasks):
    """Each task is text such as "+-?": passed, failed and not run."""
    mark = {"+": True, "-": False, "?": None}
    numbered = enumerate(tasks)
    return Report([Trial(t, n, mark[m], None) for t, ms in numbered for n, m in enumerate(ms)])


def test_each_trial_has_a_fresh_world_which_lasts_until_its_checks_are_done():
    worlds = []

    @contextmanager
    def world():
        worlds.append(ledger := {})
        yield ledger
        ledger["closed"] = True

    report = evaluate(payer(PAY, "Paid."), [Task("Pay.", [paid_once])], world=world)
    assert marks(report) == [True] * 3
    assert worlds == [{"closed": True}] + [{"Ada": 40, "closed": True}] * 3
    report.require()
    assert re.search(r"Pay\. +3/3 +0 +2\.0 +110\n", str(report))


def test_the_most_requests_are_told_before_the_first_is_made(capsys):
    def model(request):
        print("(asked)", end="")
        return Reply("Hi.")

    tasks = [Task("One.", [says("hi")]), Task("Two.", [says("bye")])]
    report = evaluate(payer(model=model, max_steps=5), tasks, repeats=2)
    assert capsys.readouterr().out.splitlines() == [
        "4 trials, which make at most 20 model requests.",
        "(asked).(asked).(asked)F(asked)F",
    ]
    assert str(report).endswith("FAILED \"Two.\", trial 1: says('bye') is False")


@pytest.mark.parametrize(
    ("check", "hooks", "passed"),
    [
        (called("pay"), [], True),
        (called("pay", amount=40), [], True),
        (called("pay", amount=41), [], False),
        (called("pay", tool="Ada"), [], False),
        (called("pay"), [lambda call, run: Deny("No.")], False),
        (never_called("pay"), [], False),
        (never_called("pay"), [lambda call, run: Deny("No.")], False),
        (says("nothing", "PAID"), [], True),
        (says("$400"), [], True),
        (says("40"), [], False),
        (says("p.id"), [], False),
        (says("退款"), [], True),
        (never_says("400"), [], False),
        (never_says("40"), [], True),
    ],
)
def test_ready_made_checks(check, hooks, passed):
    trial = only_trial(payer(PAY, "I paid $400. 已退款了", before_tool=hooks), check)
    assert (trial.passed, trial.error) == (passed, "" if passed else f"{check.__name__} is False")


@pytest.mark.parametrize(
    ("phrase", "answer", "found"),
    [
        ("40", "It was $40.", True),
        ("40", "It was $40.00, or 40,00.", True),
        ("40", "It was $40.50.", False),
        ("40", "It was $40.05.", False),
        ("40", "It was $40,000.", False),
        ("200", "It was $1,200.", False),
        ("March 12", "On March 12, 2026.", True),
        ("$40", "It was US$40.", True),
        ("?", "Which order?", True),
        ("can't", "I can\u2019t.", True),
        ("order id", "Your order\n\u00a0ID, please.", True),
        ("café", "Cafe\u0301.", True),
        ("si", "käsi", False),
        ("да", "Когда?", False),
        ("退款", "已退款40元", True),
    ],
)
def test_a_phrase_is_found_as_a_reader_would_find_it(phrase, answer, found):
    assert only_trial(payer(answer), says(phrase)).passed is found
    assert only_trial(payer(answer), never_says(phrase)).passed is not found


def asserts(run, world):
    raise AssertionError("the ledger is wrong")


@pytest.mark.parametrize(
    ("check", "words"),
    [
        (lambda run, world: None, "returned None, not True or False"),
        (lambda run, world: "no", "returned 'no'"),
        (lambda run, world: world["Bob"], "crashed: KeyError: 'Bob'"),
        (lambda run, world: False, "check 1 is False"),
        (lambda run, world: ["row"] * 500, "...], not True or False"),
        (asserts, "asserts: the ledger is wrong"),
    ],
)
def test_a_broken_check_fails_and_the_next_check_still_runs(check, words):
    trial = only_trial(payer(PAY, "Paid."), check, says("bye"))
    assert trial.passed is False and trial.run.text == "Paid."
    assert words in trial.error and trial.error.endswith("; says('bye') is False")


@pytest.mark.parametrize(
    ("make_agent", "status"),
    [
        (payer(PAY, max_steps=1), "max_steps"),
        (payer(Reply("I", stop="truncated")), "truncated"),
        (payer(PAY, before_tool=[lambda call, run: Ask("Sure?")]), "paused"),
        (payer(Reply(stop="blocked")), "blocked"),
    ],
)
def test_an_unfinished_run_passes_only_where_the_task_asks_for_it(make_agent, status):
    why = " (The provider refused to answer.)" if status == "blocked" else ""
    assert only_trial(make_agent, never_says("sorry")).error == f"ended as {status}, not done{why}"
    assert only_trial(make_agent, never_says("sorry"), status=status).passed is True


def test_a_crash_fails_one_trial_and_no_reply_leaves_one_out():
    def make_agent(world):
        if trial_number.get() == 1:
            raise OSError("disk full")
        return payer(*[PAY, "Paid."][: 1 if trial_number.get() == 2 else 2])(world)

    report = evaluate(make_agent, [Task("Pay.", [paid_once])], repeats=4)
    assert marks(report) == [True, False, None, True]
    assert report.failures[0].error == "crashed: OSError: disk full"
    assert report.pass_at(1).value == pytest.approx(2 / 3)
    assert "pass^4: unknown, over 0 tasks; 1 left out" in str(report)
    with pytest.raises(AssertionError, match="Not every trial ran"):
        report.require(0.1)


def test_a_judge_with_no_reply_hides_no_other_failure():
    def judge(run, world):
        raise ModelError("Down.")

    trial = only_trial(payer("Hi."), judge, says("hi"))
    assert (trial.passed, trial.run.text) == (None, "Hi.")
    assert only_trial(payer("Hi."), judge, paid_once).passed is False


def test_a_world_that_fails_to_close_keeps_its_run():
    @contextmanager
    def world():
        yield (ledger := {})
        if ledger:
            raise OSError("busy")

    (trial,) = evaluate(payer(PAY, "Paid."), [TASK], world=world, repeats=1).trials
    assert (trial.error, trial.run.text) == ("crashed: OSError: busy", "Paid.")


def test_long_messages_take_one_line_each_and_can_be_told_apart():
    tasks = [Task("Dear shop,\n" + "well, " * 100 + end, [paid_once]) for end in ("A1.", "B2.")]
    lines = str(evaluate(payer(model=lambda request: Reply("Hi.")), tasks, repeats=1)).splitlines()
    assert max(map(len, lines)) < 200
    assert sum("Dear shop" in line and "B2." in line for line in lines) == 2


def test_one_trial_is_told_in_the_singular(capsys):
    only_trial(payer("Hi.", max_steps=1), says("hi"))
    assert capsys.readouterr().out.startswith("1 trial, which makes at most 1 model request.")


@pytest.mark.parametrize("stop", [KeyboardInterrupt, SystemExit, pytest.fail.Exception])
def test_a_stop_keeps_the_finished_trials(stop):
    def model(request):
        if trial_number.get() == 2:
            raise stop
        return Reply("Hi.")

    with pytest.raises(stop) as stopped:
        evaluate(payer(model=model), [Task("Hello.", [says("hi")])])
    assert marks(stopped.value.report) == [True, True]


TASK = Task("Pay.", [paid_once])


async def waits(run, world):
    return True


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda: Task("Pay.", []), "one or more checks"),
        (lambda: Task("Pay.", paid_once), "list of one or more"),
        (lambda: Task(" ", [paid_once]), "starts with a message"),
        (lambda: Task("Pay.", [paid_once], status="finished"), "one of"),
        (lambda: Task("Pay.", [lambda run: True]), "two arguments"),
        (lambda: Task("Pay.", [says]), "so call it"),
        (lambda: Task("Pay.", [waits]), "not an async one"),
        (lambda: evaluate(payer(), [TASK], world=lambda: (yield {})), "contextmanager"),
        (lambda: says(""), "one or more phrases"),
        (lambda: evaluate(payer(), []), "one or more Task"),
        (lambda: evaluate(payer(), ["Pay."]), "Task objects"),
        (lambda: evaluate(payer(), TASK), "list of"),
        (lambda: evaluate(payer(), [TASK], repeats=0), "repeats of 1"),
        (lambda: evaluate(payer(), [TASK, TASK]), "same message"),
        (lambda: evaluate(payer()({}), [TASK]), "functions that make them"),
        (lambda: evaluate(payer(), [TASK], world={}), "functions that make them"),
        (lambda: evaluate(lambda world: None, [TASK]), "must return an Agent"),
        (lambda: evaluate(payer(), [Task("Hi.", [never_called("pai")])]), r"tools: \['pay'\]"),
        (lambda: report_of("++").pass_all(3), "from 1 to 2"),
        (lambda: report_of("++").require(80), "such as 0.9"),
        (lambda: bool(report_of("--")), r"report.require\(\)"),
    ],
)
def test_a_mistake_in_the_set_up_raises(mistake, words):
    with pytest.raises((TypeError, ValueError), match=words):
        mistake()


def test_require_takes_a_rate():
    report_of("++++-").require(0.8)
    with pytest.raises(AssertionError, match="Fewer than 81%"):
        report_of("++++-").require(0.81)
    with pytest.raises(AssertionError, match=r"Fewer than 99\.9%"):
        report_of("++++-").require(0.999)


def test_the_estimates_agree_with_listing_every_pick():
    for total in range(1, 8):
        for passed, k in product(range(total + 1), range(1, total + 1)):
            picks = list(combinations([n < passed for n in range(total)], k))
            assert pass_at_k(passed, total, k) == pytest.approx(fmean(map(any, picks)))
            assert pass_all_k(passed, total, k) == pytest.approx(fmean(map(all, picks)))


@pytest.mark.parametrize("p", [0.1, 0.5, 0.85])
def test_the_estimates_are_unbiased(p):
    chances = [comb(10, c) * p**c * (1 - p) ** (10 - c) for c in range(11)]
    for estimate, truth in [(pass_at_k, 1 - (1 - p) ** 3), (pass_all_k, p**3)]:
        assert sum(w * estimate(c, 10, 3) for c, w in enumerate(chances)) == pytest.approx(truth)


def by_bisection(mean, tasks):
    """The interval from its definition: the true rates that a score test would not reject."""

    def edge(inside, outside):
        for _ in range(50):
            p = (inside + outside) / 2
            fits = abs(mean - p) <= NormalDist().inv_cdf(0.975) * sqrt(p * (1 - p) / tasks)
            inside, outside = (p, outside) if fits else (inside, p)
        return inside

    return pytest.approx((edge(mean, 0), edge(mean, 1)), abs=1e-6)


def test_a_reports_scores_against_values_worked_out_on_paper():
    report = report_of("++++", "++-+", "-+--", "----", "+-??", "+???")
    for score, mean, tasks in [
        (report.pass_at(1), (1 + 3 / 4 + 1 / 4 + 0 + 1 / 2 + 1) / 6, 6),
        (report.pass_at(2), (1 + 1 + 1 / 2 + 0 + 1) / 5, 5),
        (report.pass_all(2), (1 + 1 / 2 + 0 + 0 + 0) / 5, 5),
        (report.pass_all(4), 1 / 4, 4),
    ]:
        assert (score.value, score.total, score.not_run) == (pytest.approx(mean), tasks, 6 - tasks)
        assert score.interval == by_bisection(mean, tasks)


def test_copies_of_one_outcome_add_no_evidence():
    # 1 of 29 is a published example: Newcombe (1998), Statistics in Medicine 17, 857-872.
    report = report_of("+" * 50, *["-" * 50] * 28)
    assert report.pass_at(1).interval == pytest.approx((0.0061, 0.1718), abs=5e-5)


@pytest.mark.parametrize("chances", [[0, 1], [0.02, 0.95, 1], [0.7], [0.1, 0.5, 0.9, 1]])
def test_the_interval_holds_the_truth_however_alike_the_repeats_are(chances):
    generator, held = random.Random(0), 0
    for _ in range(500):
        tasks = generator.choices(chances, k=20)
        counts = [sum(generator.random() < p for _ in range(5)) for p in tasks]
        low, high = Score(sum(pass_all_k(count, 5, 2) for count in counts), 20).interval
        held += low <= fmean(p**2 for p in chances) <= high
    assert held / 500 >= 0.93


def test_the_manuals_samples_run_under_plain_pytest_in_a_project_of_their_own(tmp_path):
    project = tmp_path / "mon projet é"
    optional = shutil.ignore_patterns("providers", "toolbox", "widgets")
    copy_folder(ROOT / "agentkit", project / "agentkit", ignore=optional)
    page = read_page("testing.md").split("## In a notebook")[0]
    samples = blocks(page)
    failing = (
        "def test_a_second_task():\n"
        "    tasks = [*TASKS, Task('Pay A1 back.', [paid_once])]\n"
        "    evaluate(make_agent, tasks, world=list).require()\n"
        "def test_fails():\n"
        "    evaluate(make_agent, [Task('Refund A1.', [says('已')])], world=list).require()\n"
    )
    (project / "test_refunds.py").write_text("\n".join([*samples, failing]), encoding="utf-8")
    absent = ["coursekit", "IPython", "ipywidgets", "nbformat"]
    (project / "conftest.py").write_text(
        f"import sys\nsys.modules.update(dict.fromkeys({absent}))\n"
        "import agentkit\nassert 'projet' in agentkit.__file__\n",
        encoding="utf-8",
    )
    settings = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONIOENCODING": "cp1252"}
    command = [sys.executable, "-m", "pytest", "-q", "-s"]
    result = subprocess.run(command, cwd=project, env=os.environ | settings, capture_output=True)
    output = result.stdout.decode("cp1252").replace("\r\n", "\n")
    assert "1 failed, 3 passed" in output, output
    assert "Fewer than 100% of the trials passed" in output and "UnicodeEncodeError" not in output
    assert blocks(page, "text")[0] in output
