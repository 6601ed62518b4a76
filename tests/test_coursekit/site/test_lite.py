"""The site's JupyterLite in a real browser, under a sub-path, with no other host in reach."""

import csv
import json
import re
import shutil
import sys
import zipfile

import pytest
from helpers.jupyterlite import browser, serving
from helpers.paths import ROOT
from helpers.sample_cells import REFUNDS
from nbformat import write
from nbformat.v4 import new_code_cell, new_notebook
from playwright.sync_api import expect

from coursekit.checks import catalog, exercises
from coursekit.cli import main
from coursekit.cli.course_update import copy_course
from coursekit.common.notebook_files import code_of, read_notebook
from coursekit.lessons import quizzes

pytestmark = pytest.mark.site

LESSON, EXERCISES = "notebooks/00_loop.ipynb", "exercises/00_loop.ipynb"
ANSWER = """
def failed_calls(messages):  # Zoë's ✓
    results = [r for m in messages if isinstance(m, ToolResults) for r in m.results]
    return [result.call.name for result in results if result.is_error]
"""
PRIVATE_CHECKS = """
from coursekit.checks import Exercise, register
def verify(double): return "Right."
register(Exercise("90.1", "90_extra", "Double", "our_checks:verify", hints=()))
"""


def notebooks_in(folder):
    return sorted(f"{folder}/{path.name}" for path in (ROOT / folder).glob("*.ipynb"))


@pytest.fixture(scope="module")
def lite():
    import coursekit.site.lite  # it needs the extra `site`

    return coursekit.site.lite


@pytest.fixture(scope="module")
def root(lite, tmp_path_factory):
    """Two sites on one host."""
    root = tmp_path_factory.mktemp("host")
    lite.build_lab(root / "a/course", solutions=False, private=None)
    (root / "a/course/index.html").write_text("A front page.", encoding="utf-8")
    shutil.copytree(root / "a/course", root / "other")
    return root


@pytest.fixture(scope="module")
def host(root):
    with serving(root) as address:
        yield address


def shows(output, text):
    expect(output).to_contain_text(text, use_inner_text=True)


def test_work_is_kept_updated_downloaded_and_graded(lite, root, host, tmp_path, monkeypatch):
    site, profile = f"{host}/a/course", tmp_path / "profile"
    with browser(profile) as lab:
        lab.visit(site, LESSON)
        lab.notebook("panel.model.cells.get(1).executionCount = 7; await panel.context.save();")
        lab.command("docmanager:open", path=EXERCISES)  # beside a lesson of the same name
        lab.wait_for(EXERCISES)
        assert lab.execute("import os; print(os.getcwd())").strip() == "/drive/exercises"
        lab.edit(lab.find("def failed_calls"), ANSWER)
        lab.command("notebook:run-all-cells")
        shows(lab.page.locator("#ak-count"), re.compile(r"^1 of \d+ passed"))  # nobody saved it
        lab.visit(site, EXERCISES)
        assert ANSWER in lab.sources()
        lab.visit(f"{host}/other", EXERCISES)
        assert ANSWER not in lab.sources()

    def read_newer(path):
        notebook = read_notebook(path)
        notebook["cells"].append(dict(new_code_cell("# newer")))
        return notebook

    monkeypatch.setattr(lite.contents, "read_notebook", read_newer)
    files, notebooks = lite.contents.student_files(False, None)
    for path in (LESSON, EXERCISES):
        (root / "a/course/files" / path).write_bytes(files[path])
    index = root / "a/course/lab/course/index.json"
    index.write_text(json.dumps(json.loads(index.read_bytes()) | {"notebooks": notebooks}), "utf-8")

    with browser(profile) as lab:
        lab.visit(site, LESSON)
        assert lab.sources()[-1] == "# newer"
        shows(lab.page.locator("body"), f"{EXERCISES} has a new version. Yours is kept.")
        with lab.page.expect_download() as download:
            lab.page.get_by_role("button", name="Download my work").click()
        download.value.save_as(handed_in := tmp_path / "class/ada.zip")

    assert main(["grade", str(handed_in.parent), "--out", str(tmp_path / "marks")]) == 0
    with (tmp_path / "marks/grades.csv").open(encoding="utf-8-sig") as file:
        (row,) = csv.DictReader(file)
    assert (row["student"], row["total"]) == ("ada", "1")

    shutil.unpack_archive(handed_in, tmp_path)
    monkeypatch.setenv("JUPYTER_DATA_DIR", str(tmp_path / "jupyter"))
    assert not copy_course(tmp_path / "my-course").is_new
    assert ANSWER in code_of(read_notebook(tmp_path / "my-course" / EXERCISES))


def test_the_site_holds_solutions_only_when_asked(lite, root):
    site = root / "other"
    with zipfile.ZipFile(next(site.glob("python/course-*.zip"))) as archive:
        contents = [archive.read(name) for name in archive.namelist()]
        assert not [name for name in archive.namelist() if name.endswith(".ipynb")]
    contents += [path.read_bytes() for path in site.glob("files/**/*.ipynb")]
    answer = b"names.append(result.call.name)"
    assert answer in lite.contents.student_files(True, None)[0]["solutions/00_loop.ipynb"]
    assert not any(answer in content for content in contents)
    assert not (site / "files/solutions").exists()


@pytest.mark.parametrize("first_cell", ["import our_checks", "pass"])
def test_private_exercises_come_without_solutions(lite, tmp_path, monkeypatch, request, first_cell):
    monkeypatch.setattr(sys, "path", list(sys.path))
    request.addfinalizer(catalog._catalog.cache_clear)
    solved = "def double(x):\n    ### BEGIN SOLUTION\n    return 2 * x\n    ### END SOLUTION"
    cells = map(new_code_cell, [first_cell, solved, 'check("90.1", double)'])
    for folder in ("solutions", "checks"):
        (tmp_path / folder).mkdir()
    write(new_notebook(cells=list(cells)), tmp_path / "solutions/90_extra.ipynb")
    (tmp_path / "checks/our_checks.py").write_text(PRIVATE_CHECKS, encoding="utf-8")

    files, _ = lite.contents.student_files(True, tmp_path)

    assert [name for name in files if "90_extra" in name] == ["exercises/90_extra.ipynb"]
    assert b"2 * x" not in files["exercises/90_extra.ipynb"]
    assert ("exercises/our_checks.py" in files) == (first_cell != "pass")


class TestRunning:
    """These share one kernel, since a new one takes seconds to start and to import."""

    @pytest.fixture(scope="class")
    @classmethod
    def lab(cls, host, tmp_path_factory):
        with browser(tmp_path_factory.mktemp("profile")) as lab:
            lab.visit(f"{host}/a/course", LESSON)
            yield lab

    def test_the_first_lesson_with_real_clicks(self, lab):
        lab.execute("pass")
        lab.command("notebook:run-all-cells")
        trace = lab.output(lab.find("on_event=Trace()"))
        trace.get_by_role("slider").press("ArrowRight")
        shows(trace.locator(".ak-widget .ak-request:visible"), "Sent to the model at step 1")

        panel = lab.output(lab.find("play(order_agent"))
        panel.get_by_label("order_id").fill("ORD-456")
        panel.get_by_role("button", name="Call tool").click()
        shows(panel, "coffee grinder")

        question = lab.output(lab.find('quiz("00_loop/1")'))
        options = quizzes.load_all()["00_loop/1"].options
        question.locator("summary").nth([option.right for option in options].index(True)).click()
        shows(question, "✓ Right.")

        lab.edit(first := lab.find("import"), REFUNDS)
        trace = lab.run(first)
        trace.get_by_role("button", name="Approve").click()
        shows(trace.locator(".ak-widget .ak-question:visible"), "amount=6.0")
        assert lab.execute("print(len(shop.refunds))").strip() == "1"
        lab.command("notebook:clear-all-cell-outputs")

    @pytest.mark.parametrize(
        ("body", "limit"),
        [
            ("while True: pass", "500,000 operations"),
            ("while True:\n  try: [0 for _ in iter(int, 1)]\n  except: pass", "500,000 operations"),
            ("import time; time.sleep(3600)", "5 seconds"),
        ],
    )
    def test_an_endless_answer_is_reported(self, lab, body, limit):
        answer = f"from coursekit import check\ndef answer(messages):\n {body}"
        shown = lab.execute(answer, 'check("00.1", answer)')
        assert "00.1 timed out" in shown
        assert f"still running after {limit}" in shown

    @pytest.mark.parametrize(
        ("code", "expected"),
        [
            ("from coursekit import hint; hint('00.1')", "Hint 1 of"),
            ("from coursekit import progress; progress()", "top of this page"),
            ("from coursekit import save_model; save_model('openai:any')", "takes no key"),
            ("from agentkit import connect; connect('openai:any')", "needs a live model"),
            ("import subprocess; subprocess.run(['ls'])", "needs another program"),
            ("import httpx2; httpx2.Client()", "needs the network"),
        ],
    )
    def test_a_cell_gets_a_plain_answer(self, lab, code, expected):
        assert expected in lab.execute(code)

    def test_a_trace_shows_a_small_image_and_names_a_large_one(self, lab):
        lab.edit(
            first := lab.find("import"),
            "from agentkit import *\nfrom agentkit.widgets import Trace\n"
            "from coursekit.shop import RECEIPT\n"
            "both = [Attachment(RECEIPT), Attachment(RECEIPT.read_bytes() * 3, name='big.png')]\n"
            "agent = Agent(AgentDefinition('a', 'Reads.', 'Read.'), scripted('Done.'))\n"
            "Trace(agent.run('Read.', attachments=both))",
        )
        shows(trace := lab.run(first), "big.png image/png")
        expect(trace.locator("img:visible")).to_have_js_property("naturalHeight", 720)
        lab.command("notebook:clear-all-cell-outputs")

    def test_async_tools_and_arun_work(self, lab):
        shown = lab.execute(
            "import asyncio\nfrom agentkit import *\n"
            "@tool\nasync def ping():\n 'Ping.'\n await asyncio.sleep(0.01)\n return 'pong'\n"
            "model = scripted(Reply(calls=[ToolCall('ping', {})]), 'Done.')\n"
            "agent = Agent(AgentDefinition('a', 'Pings.', 'Ping.', ['ping']), model, [ping])",
            "print([r.results[0].content for r in (agent.run('Go'), await agent.arun('Go'))])",
        )
        assert "['pong', 'pong']" in shown

    @pytest.mark.parametrize("path", notebooks_in("notebooks"))
    def test_a_lesson_runs_to_its_end(self, lab, path):
        notebook = read_notebook(ROOT / path)
        shown = lab.execute("%reset -f", *code_of(notebook))
        assert "RAISED" not in shown, shown[-2000:]
        tags = [tag for cell in notebook["cells"] for tag in cell["metadata"].get("tags", [])]
        assert shown.count("Saved output") == tags.count("local-only")

    @pytest.mark.parametrize("path", notebooks_in("solutions"))
    def test_a_solution_passes_every_check(self, lab, path):
        shown = lab.execute("%reset -f", *code_of(read_notebook(ROOT / path)))
        assert "RAISED" not in shown, shown[-2000:]
        ids = {each.id for each in exercises() if path == f"solutions/{each.lesson}.ipynb"}
        assert set(re.findall(r"Passed (S?\d+\.\d+):", shown)) == ids

    def test_no_other_host_was_asked(self, lab, host):
        assert lab.requests
        assert [url for url in lab.requests if not url.removeprefix("blob:").startswith(host)] == []
