"""A student's first minutes, with real clicks in real JupyterLab."""

import os
import re

import pytest
from helpers.jupyterlab import HOME, find_browser, open_lab, write_notebook
from helpers.sample_cells import REFUNDS
from nbconvert import HTMLExporter
from playwright.sync_api import expect

from coursekit.cli.course_update import copy_course
from coursekit.lessons import quizzes

pytestmark = pytest.mark.browser

ERROR = "[data-mime-type$=error], [data-mime-type$=stderr]"
FIRST_TRACE = "order_agent.run(QUESTION, on_event=Trace())"
ANSWER = """
def failed_calls(messages):
    results = [r for m in messages if isinstance(m, ToolResults) for r in m.results]
    return [result.call.name for result in results if result.is_error]
"""
HOSTILE = '<img src=x onerror="window.hacked=1"> costs $40, not $500, **or** \\(x\\)'
STAGED = f"""
import pathlib, time
from agentkit import Agent, AgentDefinition, Reply
from agentkit.widgets import Trace

def model(request):
    request.on_text("So far so")
    while not pathlib.Path("go-on").exists():
        time.sleep(0.05)
    return Reply({HOSTILE!r}, origin="scripted")

run = Agent(AgentDefinition("staged", "Streams.", "Be brief."), model).run("Hi", on_event=Trace())
"""
CODER = """
from agentkit import Reply, ToolCall, scripted
from agentkit.toolbox import Workspace
from coursekit.chatting import chat
from coursekit.coding import coding_agent

write = Reply(calls=[ToolCall("write_file", {"path": "a.txt", "content": "new"})])
workspace = Workspace("project")
agent = coding_agent(workspace, scripted(write, "Changed.", "Any time."))
chat(agent, workspace, suggestions=["Change it."])
"""
# From the style in each output that release 0.1.0 saved. It acts on every open notebook.
RELEASED_RULE = (
    ".jp-OutputArea-child:has(> .lm-Panel.jp-OutputArea-output):has(+ * > * > .ak-copy)"
    ":not(:has(> * > .ak-widget:not(.jupyter-widgets-disconnected))) { display: none; }"
)
SLOW_CHAT = """
import pathlib, time
from agentkit import Agent, AgentDefinition, Reply
from coursekit import chat

def model(request):
    request.on_text("So far so")
    while not pathlib.Path("reply").exists():
        time.sleep(0.05)
    return Reply(f"I heard [{request.messages[-1].text}]", origin="scripted")

chat(Agent(AgentDefinition("slow", "Streams.", "Be brief."), model))
"""
PLAYER = """
from agentkit import Agent, AgentDefinition
from coursekit import Shop, course_model, play

clerk = AgentDefinition("clerk", "Helps.", "Be terse.", ["search_help", "lookup_order"])
agent = Agent(clerk, course_model("00_loop"), Shop().tools)
"""


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    if find_browser() is None:
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop("neither Chromium nor Chrome is installed")
    folder = tmp_path_factory.mktemp("browser") / "my cöurse"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("JUPYTER_DATA_DIR", str(folder / HOME))  # where the lessons are signed
        copy_course(folder)
    return folder


@pytest.fixture(scope="module")
def lab(course):
    with open_lab(course) as lab:
        yield lab


def shows(output, text):
    """Wait until a person can see this text. Text in a hidden element does not count."""
    expect(output).to_contain_text(text, use_inner_text=True)


def shows_only_the_copy(output, text):
    expect(output.locator(":is(.ak-copy, .ak-latest):visible")).to_have_count(1)
    shows(output, text)
    assert output.inner_text().count(text) == 1
    assert "widget" not in output.inner_text()  # "Loading widget...", "Error displaying widget"


def type_and_click(output, field, text, button):
    field.fill(text)
    output.get_by_role("button", name=button).dblclick()


def test_the_first_lesson(lab):
    lab.open("notebooks/00_loop.ipynb")
    first = lab.find(FIRST_TRACE)
    shows_only_the_copy(lab.output(first), "Where is my order ORD-123?")  # as it was shipped

    lab.command("notebook:run-all-cells")
    expect(lab.page.locator(ERROR)).to_have_count(0)
    trace = lab.output(first)
    expect(trace.locator(".ak-widget")).to_be_visible()
    expect(trace.locator(".ak-copy")).to_be_hidden()
    for text in ("recorded", 'lookup_order(order_id="ORD-123")', "headphones", "done"):
        shows(trace, text)

    request = trace.locator(".ak-widget .ak-request:visible")
    trace.get_by_role("slider").press("ArrowRight")
    shows(request, "Sent to the model at step 1")
    assert "headphones" not in request.inner_text()
    trace.get_by_role("slider").drag_to(trace.get_by_text("Slide left"))
    shows(request, "Sent to the model at step 2")
    shows(request.locator(".ak-new").last, "headphones")

    panel = lab.output(lab.find("play(order_agent"))
    type_and_click(panel, panel.get_by_label("order_id"), "ORD-456", "Call tool")
    shows(panel, "coffee grinder")
    type_and_click(
        panel, panel.get_by_placeholder("Your answer"), "It was delivered.", "Send answer"
    )
    shows(panel, "played by a person")
    shows(panel, "2 steps")

    lab.close()
    lab.open("notebooks/00_loop.ipynb", kernel=False)
    shows_only_the_copy(lab.output(first), "Where is my order ORD-123?")
    shows_only_the_copy(lab.output(lab.find("play(order_agent")), "It was delivered.")
    question = lab.output(lab.find('quiz("00_loop/1")'))
    assert "Right." not in question.inner_text()
    options = quizzes.load_all()["00_loop/1"].options
    question.locator("summary").nth([option.right for option in options].index(True)).click()
    shows(question, "✓ Right.")
    lab.close()


def test_the_receipt_is_shown_as_shipped_and_when_its_cell_runs(lab):
    lab.open("notebooks/12_shipping.ipynb")
    cell = lab.find("Attachment(RECEIPT")
    expect(lab.output(cell).locator(".ak-copy img:visible")).to_have_js_property(
        "naturalHeight", 400
    )

    for text in ("import json", "def ticket_form"):
        lab.run(lab.find(text))
    trace = lab.run(cell)
    shows(trace, "receipt.png image/png")
    trace.get_by_role("slider").press("ArrowRight")
    expect(trace.locator(".ak-request img:visible")).to_have_js_property("naturalHeight", 400)
    shows(lab.run(lab.find("def check_claim")), "Filed: $120.00 for ORD-456.")
    lab.close()


def test_an_edited_prompt_is_no_dead_end(lab, course):
    write_notebook(
        course / "edited.ipynb",
        "from agentkit import Agent, AgentDefinition\n"
        "from coursekit import Shop, course_model\n"
        'pirate = AgentDefinition("pirate", "Arr.", "Talk like a pirate.", ["lookup_order"])\n'
        'Agent(pirate, course_model("00_loop"), Shop().tools).run("Where is my order ORD-123?")',
    )
    lab.open("edited.ipynb")
    miss = lab.run(0)
    shows(miss, re.compile(r"now: +Talk like a pirate"))
    shows(miss, "AGENTKIT_MODEL")
    assert "Traceback" not in miss.inner_text()
    type_and_click(miss, miss.get_by_label("order_id"), "ORD-123", "Call tool")
    shows(miss, "headphones")
    lab.close()


def test_a_check_fails_and_then_passes(lab):
    lab.open("exercises/00_loop.ipynb")
    answer, check = lab.find("def failed_calls"), lab.find('check("00.1"')
    lab.edit(answer, "def failed_calls(messages):\n    return []")
    lab.run(lab.find("from coursekit import"))
    lab.run(answer)
    output = lab.run(check)
    shows(output, re.compile("expected", re.IGNORECASE))
    assert "Traceback" not in output.inner_text()
    expect(output.locator(ERROR)).to_have_count(1)
    lab.edit(answer, ANSWER)
    lab.run(answer)
    shows(lab.run(check), "1 of 6 passed")
    label = lab.page.locator(".jp-mod-current .lm-TabBar-tabLabel")
    assert "Exercises" in label.evaluate("tab => getComputedStyle(tab, '::before').content")
    expect(output.locator(ERROR)).to_have_count(0)
    lab.close()


def test_a_trace_grows_and_then_outlives_its_kernel(lab, course):
    write_notebook(course / "staged.ipynb", STAGED)
    lab.open("staged.ipynb")
    trace = lab.run(0, wait=False)
    shows(trace, "So far so")
    (course / "go-on").touch()
    shows(trace, HOSTILE)

    lab.notebook("await panel.sessionContext.restartKernel();")
    shows_only_the_copy(trace, HOSTILE)
    lab.close()
    lab.open("staged.ipynb")  # with a new kernel, which knows nothing of the widget
    expect(trace).to_contain_text("model not found")  # it is there, and has to be out of sight
    shows_only_the_copy(trace, HOSTILE)
    lab.close()

    saved = (course / "staged.ipynb").read_text(encoding="utf-8")
    (course / "untrusted.ipynb").write_text(saved.replace("Streams.", "Edited."), encoding="utf-8")
    lab.open("untrusted.ipynb", kernel=False)
    shows_only_the_copy(trace, HOSTILE)
    expect(trace.locator("style")).to_have_count(0)
    assert lab.page.evaluate("window.hacked") is None
    lab.close()

    export = lab.page.context.new_page()
    export.set_content(HTMLExporter().from_filename(course / "staged.ipynb")[0])
    shows_only_the_copy(export.locator(".jp-Cell-outputArea"), HOSTILE)
    export.close()


def test_approve_and_deny_after_run_all(lab, course):
    report = "print(len(shop.refunds), trace.run.status, heard == trace.run.events)"
    write_notebook(course / "refunds.ipynb", REFUNDS, report)
    lab.open("refunds.ipynb")
    lab.command("notebook:run-all-cells")
    shows(lab.output(1), "0 paused True")
    trace = lab.output(0)
    question = trace.locator(".ak-widget .ak-question:visible")
    shows(question, "amount=5.0")
    trace.get_by_role("button", name="Approve").dblclick(delay=100)
    shows(question, "amount=6.0")
    trace.get_by_role("textbox").fill("Ask for a photo.")
    trace.get_by_role("button", name="Deny").click()
    shows(trace, "Denied by a person. Ask for a photo.")
    shows(lab.run(1), "1 done True")

    lab.close()
    lab.open("refunds.ipynb", kernel=False)
    shows_only_the_copy(lab.output(0), "Ask for a photo.")
    lab.close()


def test_a_chat_changes_a_file_and_undoes_it(lab, course):
    (course / "project").mkdir()
    (file := course / "project" / "a.txt").write_bytes(b"old")
    write_notebook(course / "chat.ipynb", CODER)
    lab.open("chat.ipynb")
    chat = lab.run(0)
    chat.get_by_role("button", name="Change it.").dblclick(delay=100)
    shows(chat.locator(".ak-widget .ak-added:visible"), "+new")
    assert file.read_bytes() == b"old"
    chat.get_by_role("button", name="Approve").click()
    shows(chat, "Changed.")
    assert file.read_bytes() == b"new"
    chat.get_by_role("button", name="Undo").dblclick(delay=100)
    shows(chat, "Restored a.txt.")
    assert file.read_bytes() == b"old"
    chat.get_by_role("textbox").fill("Thanks.")
    chat.get_by_role("textbox").press("Enter")
    shows(chat, "Any time.")
    expect(chat.get_by_role("textbox")).to_be_focused()
    assert "nothing to undo" not in chat.inner_text()

    lab.close()
    lab.open("chat.ipynb", kernel=False)
    shows_only_the_copy(lab.output(0), "Any time.")
    lab.close()


def test_what_is_typed_while_a_reply_streams_is_sent_whole(lab, course):
    write_notebook(course / "slow.ipynb", SLOW_CHAT)
    lab.open("slow.ipynb")
    chat = lab.run(0)
    box = chat.get_by_role("textbox")
    box.press_sequentially("Hello\n")
    shows(chat, "So far so")
    expect(box).to_have_value("")
    box.press_sequentially("Now read auth.py\n", delay=20)
    (course / "reply").touch()
    shows(chat, "I heard [Now read auth.py]")
    for first, rest in [("Left", ""), ("Left", " and came back")]:
        box.press_sequentially(first)
        box.blur()
        box.focus()
        box.press("End")
        box.press_sequentially(f"{rest}\n")
        shows(chat, f"I heard [{first}{rest}]")
        expect(box).to_have_value("")
    assert chat.inner_text().count("I heard") == 4
    lab.close()


@pytest.mark.parametrize("start", ["play(agent, 'Hi')", "chat(agent).say('Hi')"])
def test_the_model_can_be_played_with_the_keyboard_alone(lab, course, start):
    write_notebook(course / "keys.ipynb", f"{PLAYER}from coursekit import chat\n{start}")
    lab.open("keys.ipynb")
    panel = lab.run(0)
    panel.get_by_role("combobox").select_option("lookup_order")
    panel.get_by_label("order_id").focus()
    for order, item in [("ORD-456", "coffee grinder"), ("ORD-123", "headphones")]:
        lab.page.keyboard.type(f"{order}\n")
        shows(panel, item)
        lab.page.wait_for_timeout(500)  # a person reads the result before they type again
        expect(panel.get_by_label("order_id")).to_be_focused()
    panel.get_by_placeholder("Your answer").press_sequentially("Both are fine.\n")
    shows(panel, "3 steps")
    shows(panel, "Both are fine.")
    lab.close()


def test_a_turn_that_is_played_after_a_page_reload_is_kept(lab, course):
    write_notebook(course / "reloaded.ipynb", PLAYER + "play(agent, 'Hi')")
    lab.open("reloaded.ipynb")
    expect(lab.run(0).get_by_role("combobox")).to_be_visible()
    lab.notebook("await panel.context.save();")
    lab.reload()
    lab.page.add_style_tag(content=RELEASED_RULE)
    lab.open("reloaded.ipynb")
    panel = lab.output(0)
    type_and_click(panel, panel.get_by_placeholder("Your answer"), "Played late.", "Send answer")
    shows(panel, "played by a person")
    lab.notebook("await panel.context.save(); await panel.sessionContext.restartKernel();")
    shows_only_the_copy(panel, "Played late.")
    lab.close()
    lab.open("reloaded.ipynb", kernel=False)
    shows_only_the_copy(panel, "Played late.")
    lab.close()


def test_a_link_jumps_to_its_section(lab):
    lab.command("docmanager:open", path="docs/commands.md")
    link = lab.page.locator(".jp-MarkdownViewer:visible a[href*='.md'][href*='#']").first
    section = link.get_attribute("href").partition("#")[2]
    link.click()
    heading = f".jp-MarkdownViewer:visible p:has(> [data-jupyter-id='{section}']) + *"
    expect(lab.page.locator(heading)).to_be_in_viewport()


BROKEN_WORDS = """root => {
    const broken = [], walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
    while (walker.nextNode()) for (const word of walker.currentNode.data.matchAll(/[a-z]{2,14}/g)) {
        const range = new Range();
        range.setStart(walker.currentNode, word.index);
        range.setEnd(walker.currentNode, word.index + word[0].length);
        if (new Set([...range.getClientRects()].map(box => box.top)).size > 1) broken.push(word[0]);
    }
    return broken;
}"""


def test_charts_can_be_read_in_a_small_window(lab):
    size = lab.page.viewport_size
    lab.page.set_viewport_size({"width": 900, "height": 1000})
    lab.open("notebooks/05_testing.ipynb")
    lab.command("filebrowser:activate")
    lab.command("notebook:run-all-cells")
    board = lab.output(lab.find("scoreboard("))
    assert min(bar.bounding_box()["width"] for bar in board.locator(".ak-bar").all()) > 150
    assert board.evaluate(BROKEN_WORDS) == []
    assert lab.output(lab.find("compare(")).evaluate(BROKEN_WORDS) == []
    lab.close()
    lab.page.set_viewport_size(size)
    lab.notebook("jupyterapp.shell.collapseLeft();")
