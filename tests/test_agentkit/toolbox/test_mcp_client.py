"""The MCP client, against the shop, a server that misbehaves, and one that we did not write."""

import asyncio
import gc
import io
import json
import socket
import subprocess
import sys
import threading
import time
from base64 import b64encode, encodebytes
from contextlib import contextmanager, suppress

import psutil
import pytest
import uvicorn
from helpers.paths import TESTS
from starlette.responses import Response

from agentkit import Agent, AgentDefinition, Deny, Reply, ToolCall, ToolError, scripted
from agentkit.toolbox import MCPClient, MCPError
from agentkit.tools import NAME
from coursekit import Shop
from coursekit.shop.server import main, shop_server

ODD = TESTS / "helpers" / "odd_mcp_server.py"
ECHO = ToolCall("echo", {"text": "é\n"})


@pytest.fixture
def odd(tmp_path, monkeypatch):
    """Connects to the odd server. Afterwards, no process of it may be left."""
    monkeypatch.setattr("mcp.client.stdio.PROCESS_TERMINATION_TIMEOUT", 0.05)
    monkeypatch.setattr("mcp.client.stdio.FORCE_KILL_TIMEOUT", 0.1)
    clients = []

    def connect(mode="fine", **options):
        clients.append(MCPClient([sys.executable, ODD, mode, tmp_path], **options))
        return clients[-1]

    yield connect
    for client in clients:
        client.close()
    assert alive(tmp_path) == []


def alive(folder):
    found = []
    (folder / "pids").touch()  # a slow server may have been ended before it wrote this
    for pid in map(int, (folder / "pids").read_text(encoding="utf-8").split()):
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(pid)
            for _ in range(200):  # a killed process takes a moment to go
                if process.status() == psutil.STATUS_ZOMBIE:
                    break
                time.sleep(0.01)
            else:
                found.append(pid)
    return found


def agent_for(tools, *calls, allowed=None, **options):
    definition = AgentDefinition("user", "Uses tools.", "", allowed or [t.name for t in tools])
    return Agent(definition, scripted(Reply(calls=list(calls)), "Done."), tools, **options)


def results_of(client, *calls):
    return agent_for(client.tools_with(allow=True, sends=False), *calls).run("Go.").results


def test_the_shop_over_stdio_under_the_allow_list_and_hooks():
    def limit(call, run):
        return Deny("Too much.") if call.args.get("amount", 0) > 100 else None

    shop = Shop()
    calls = [ToolCall("process_refund", {"order_id": "ORD-124", "amount": n}) for n in (900, 40)]
    calls += [ToolCall("lookup_order", {"order_id": "X"}), ToolCall("search_help", {"query": "a"})]
    allowed = ["process_refund", "lookup_order"]
    with MCPClient([sys.executable, "-m", "coursekit.shop.server", shop.path]) as client:
        assert [t.declaration for t in client.tools] == [t.declaration for t in shop.tools]
        tools = client.tools_with(allow=allowed, sends=False)
        run = agent_for(tools, *calls, allowed=allowed, before_tool=[limit]).run("Go.")
        with pytest.raises(ToolError, match="order_id is missing"):
            client.tools[0]()  # unchecked by us, so this is the server's own answer
    outcomes = [(result.ran, result.is_error) for result in run.results]
    assert outcomes == [(False, True), (True, False), (True, True), (False, True)]
    assert run.results[2].content == "No order has the id 'X'."
    assert shop.refunds == [{"order_id": "ORD-124", "amount": 40}]


def test_a_tool_asks_whatever_its_server_says(odd, tmp_path):
    agent = agent_for(odd().tools, ECHO)
    paused = agent.run("Go.")
    assert paused.status == "paused" and not (tmp_path / "calls").exists()
    [result] = agent.resume(paused, approve=True).results
    assert json.loads(result.content) == ["echo", ECHO.args] and "untrusted" in result.marks


def test_what_the_owner_vouches_for(odd):
    client = odd()
    for options, ran in [
        ({"allow": ["env"]}, 0),
        ({"allow": ["echo"]}, 1),
        ({"allow": ["echo"], "sends": ["env"]}, 2),
        ({"allow": ["echo"], "untrusted": False}, 2),
        ({"read_only": ["echo"], "sends": False}, 2),
    ]:
        run = agent_for(client.tools_with(**options), ECHO, ToolCall("echo", {})).run("Go.")
        assert len(run.results) == ran, options
    assert not any(tool.read_only for tool in client.tools)
    for mistake in ("echo", ["ehco"]):
        with pytest.raises(ValueError, match="list of names from"):
            client.tools_with(allow=mistake)


def test_pages_names_clashes_and_schemas(odd):
    client = odd()
    names = [tool.name for tool in client.tools]
    assert len(set(names)) == 12 and all(map(NAME.fullmatch, names)) and "files_read" in names
    assert all("properties" in tool.input_schema for tool in client.tools)
    called = [json.loads(tool())[0] for tool in client.tools[6:11]]
    assert called == ["files.read", "files/read", "files_read", "3d", "é" * 100]
    assert list(client.skipped) == ["broken"] and "broken" in repr(client)

    awkward = {"from": 1, "name": "a", "x-y": None, "self": 2}
    good, bad = results_of(
        client, ToolCall("keywords", awkward), ToolCall("keywords", {"from": ""})
    )
    assert json.loads(good.content) == ["keywords", awkward] and not bad.ran

    second = client.tools_with(allow=["echo"], prefix="b_")
    with pytest.raises(ValueError, match="Two tools are named"):
        agent_for([*client.tools, *client.tools_with()], ECHO)
    run = agent_for([*client.tools, *second], ToolCall("b_echo", {})).run("Go.")
    assert run.results[0].content == '["echo", {}]'


def test_every_kind_of_content_becomes_text(odd):
    image = {"type": "image", "data": "AAAA", "mimeType": "image/png"}
    blocks = [
        {"type": "text", "text": "Here:"},
        image,
        {"type": "resource", "resource": {"uri": "note://a", "text": "A note."}},
        {"type": "resource", "resource": {"uri": "note://b", "blob": "AAAA"}},
        {"type": "resource_link", "uri": "note://c", "name": "c"},
    ]
    given = [
        {"content": blocks},
        {"content": [], "structuredContent": {"a": "é"}},
        {"content": []},
        {"content": blocks[:1], "isError": True},
        {"content": "not a list"},
    ]
    calls = [*(ToolCall("give", each) for each in given), ToolCall("refuse", {}), ECHO]
    results = results_of(odd(), *calls)
    assert [result.content for result in results[:4]] == [
        "Here:\n[Left out, since it is not text, a valid image or a PDF: image/png]\nA note.\n"
        "[Left out, since it is not text, a valid image or a PDF: resource]\n[Link: c, note://c]",
        '{"a": "é"}',
        "The server gave no content.",
        "Here:",
    ]
    assert [result.is_error for result in results] == [False] * 3 + [True] * 3 + [False]
    assert [result.is_unknown for result in results] == [False] * 4 + [True] * 2 + [False]
    assert "No such." in results[5].content


def test_an_invalid_tool_is_skipped_and_named_and_the_others_work(odd):
    client = odd("invalid")
    names = {"untyped", "bare", "numbered", "listed", "pattern", "typo", "None", "text"}
    assert set(client.skipped) == names and "inputSchema.type" in client.skipped["untyped"]
    [echo] = client.tools_with(allow=["echo", "bare"])
    assert echo() == '["echo", {}]'


def test_structured_content_reaches_the_model_once(odd):
    give = odd().tools[1]
    for texts, data, is_added in [
        (["2 orders found."], {"orders": ["A-17", "B-23"]}, True),
        (['{"a": 1}'], {"a": 1, "b": 2}, True),
        (["3"], {"deleted": 3}, True),
        ([], {"result": []}, True),
        (["Found:", '{\n  "b": 2, "a": 1}'], {"a": 1, "b": 2}, False),
        (["5"], {"result": 5}, False),
        (["5"], {"result": "5"}, False),
        (["a", "b"], {"result": ["a", "b"]}, False),
        (['{"a": 1}', '{"a": 2}'], {"result": [{"a": 1}, {"a": 2}]}, False),
    ]:
        text = give(content=[{"type": "text", "text": t} for t in texts], structuredContent=data)
        assert text == "\n".join(texts + [json.dumps(data)] * is_added)


def test_an_error_shows_no_key_and_no_address(odd):
    client = odd(env={"KEY": "dummy-key-1234", "TZ": "UTC"})
    text = "401 at 9:00 UTC for ?key=dummy-key-1234"
    failure = {"content": [{"type": "text", "text": text}], "isError": True}
    [result] = results_of(client, ToolCall("give", failure))
    assert result.content == "401 at 9:00 UTC for ?key=[KEY]"
    moved = ToolCall("refuse", {"say": "Moved to https://new.example/s/dummy-secret/mcp"})
    assert "(Moved to [an address])" in results_of(client, moved)[0].content


def test_a_tilde_in_the_command_is_the_home_folder(tmp_path, monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    (tmp_path / "server.py").write_bytes(ODD.read_bytes())
    with MCPClient([sys.executable, "~/server.py", "fine", "~"]) as client:
        assert client.tools and (tmp_path / "pids").exists()


def test_our_keys_stay_with_us(odd, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "ours")
    [result] = results_of(odd(env={"THEIR_KEY": "theirs"}), ToolCall("env", {}))
    seen = json.loads(result.content)
    assert seen["THEIR_KEY"] == "theirs" and "ours" not in seen.values()


@pytest.mark.parametrize(
    ("mode", "timeout", "words"),
    [("dies", 20, "No licence was found"), ("hangs", 0.5, "no answer"), ("endless", 20, "pages")],
)
def test_a_server_that_fails_at_the_start(odd, tmp_path, mode, timeout, words):
    with pytest.raises(MCPError, match=words):
        odd(mode, timeout=timeout)
    assert alive(tmp_path) == []


@pytest.mark.parametrize(
    ("name", "timeout", "words"), [("die", 20, "was lost"), ("hang", 0.5, "no answer in 0.5 s")]
)
def test_a_server_that_fails_in_a_call_is_ended_and_the_call_not_repeated(
    odd, tmp_path, caplog, name, timeout, words
):
    client = odd()
    client._connection.timeout = timeout  # for the call alone: a busy machine starts slowly
    [failed] = results_of(client, ToolCall(name, {}))
    assert failed.is_error and failed.ran and words in failed.content
    assert failed.is_unknown and alive(tmp_path) == []
    assert "Starting up." in caplog.text and "Starting up." not in failed.content
    assert not results_of(client, ECHO)[0].is_error
    assert (tmp_path / "calls").read_text(encoding="utf-8").split() == [name, "echo"]


def test_a_call_that_cannot_reconnect_says_that_it_did_not_run(odd, caplog):
    client = odd()
    client._connection.server[2] = "dies"  # the mode of its next start
    client._connection.close()
    assert results_of(client, ECHO)[0].content == "Not run: the MCP server could not be reached."
    assert "No licence was found" in caplog.text


def test_options_that_would_quietly_mean_something_else_are_refused(odd):
    client = odd()
    for names in [(name for name in ["echo"]), None]:
        with pytest.raises(ValueError, match="list of names from"):
            client.tools_with(sends=names)
    with pytest.raises(ValueError, match="cannot start a tool's name"):
        client.tools_with(prefix="crm.")


@pytest.mark.parametrize(
    ("arguments", "words"), [(["--port", "80000"], "0 to 65535"), ([str(ODD)], "not a shop's")]
)
def test_the_shop_server_names_a_bad_argument(monkeypatch, capsys, arguments, words):
    monkeypatch.setattr(sys, "argv", ["server", *arguments])
    with pytest.raises(SystemExit):
        main()
    assert words in capsys.readouterr().err


def test_ctrl_c_in_a_call_stops_the_server(odd, tmp_path, monkeypatch):
    def interrupt(*args, **options):
        raise KeyboardInterrupt

    client = odd()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("agentkit.toolbox.mcp_connection.wait", interrupt)
        results_of(client, ToolCall("hang", {}))
    client._connection.thread.join(20)
    assert alive(tmp_path) == [] and not results_of(client, ECHO)[0].is_error


def test_inside_a_running_loop_with_a_stderr_that_is_no_file(odd, monkeypatch):
    async def cell():
        return results_of(odd("chatty"), ECHO)

    monkeypatch.setattr(sys, "stderr", io.StringIO())
    assert not asyncio.run(cell())[0].is_error


def test_a_client_lasts_as_long_as_its_tools_or_until_it_is_closed(odd, tmp_path):
    client = MCPClient([sys.executable, ODD, "fine", tmp_path])
    echo, thread = client.tools[0], client._connection.thread
    del client
    gc.collect()
    assert echo() == '["echo", {}]'
    del echo
    gc.collect()
    thread.join(20)
    assert alive(tmp_path) == []
    with odd() as client:
        pass
    assert "has been closed" in results_of(client, ECHO)[0].content


def test_pythons_exit_ends_the_server_quietly(tmp_path):
    code = "import sys; from agentkit.toolbox import MCPClient; assert 'mcp' not in sys.modules; "
    code += "client = MCPClient(sys.argv[1:])"
    command = [sys.executable, "-c", code, sys.executable, ODD, "fine", tmp_path]
    done = subprocess.run(command, capture_output=True, timeout=60)
    assert (done.returncode, done.stderr, alive(tmp_path)) == (0, b"", [])


@pytest.mark.parametrize(
    ("server", "options", "words"),
    [
        ("python server.py", {}, "a list of text"),
        ([], {}, "a list of text"),
        (["x", "--port", 8000], {}, "a list of text"),
        (["x"], {"headers": {"A": "b"}}, "is for an address"),
        (["x"], {"env": {"KEY": None}}, "KEY must be text"),
        (["x"], {"timeout": 0}, "above 0"),
        (["no-such-program-here"], {}, "no-such-program-here"),
    ],
)
def test_mistakes_are_named(server, options, words):
    with pytest.raises((ValueError, MCPError), match=words):
        MCPClient(server, **options)


@contextmanager
def serving(app):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=1))
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        finally:
            server.should_exit = True
            thread.join()


def test_the_shop_over_http_with_a_token_and_a_server_that_hangs_or_drops():
    inner, trouble = shop_server(Shop()).streamable_http_app(), []
    lookup = ToolCall("lookup_order", {"order_id": "ORD-123"})

    async def app(scope, receive, send):
        if scope["type"] == "http" and (b"authorization", b"Bearer right") not in scope["headers"]:
            await Response(status_code=401)(scope, receive, send)
        elif trouble == ["hang"]:
            while (await receive())["type"] != "http.disconnect":
                pass
        elif trouble == ["drop"]:  # the connection ends before the promised body
            await Response(headers={"content-length": "9"}, media_type="application/json")(
                scope, receive, send
            )
        else:
            await inner(scope, receive, send)

    with serving(app) as address:
        with pytest.raises(MCPError, match="401") as refused:
            MCPClient(address, headers={"Authorization": "Bearer wrong"})
        assert "wrong" not in str(refused.value)
        with pytest.raises(ValueError, match="Authorization must be") as refused:
            MCPClient(address, headers={"Authorization": "Bearer right\n"})
        assert "right" not in str(refused.value)
        with pytest.raises(MCPError, match="404; most addresses end in /mcp"):
            MCPClient(address.removesuffix("/mcp"), headers={"Authorization": "Bearer right"})
        with MCPClient(address, headers={"Authorization": "Bearer right"}) as client:
            for kind, timeout, words in [("hang", 0.2, "no answer"), ("drop", 20, "was lost")]:
                trouble[:], client._connection.timeout = [kind], timeout
                assert words in results_of(client, lookup)[0].content
                trouble[:], client._connection.timeout = [], 20
                assert "headphones" in results_of(client, lookup)[0].content


def test_a_proxy_is_not_asked_for_this_machine(monkeypatch):
    with (
        serving(Response(status_code=502)) as proxy,
        serving(shop_server(Shop()).streamable_http_app()) as address,
    ):
        for name, value in {"http_proxy": proxy.removesuffix("/mcp"), "no_proxy": ""}.items():
            monkeypatch.setenv(name, value)
            monkeypatch.setenv(name.upper(), value)
        for host in ("127.0.0.1", "localhost"):
            with MCPClient(address.replace("127.0.0.1", host)) as client:
                assert len(client.tools) == 6


def test_a_server_that_we_did_not_write():
    zones = {"source_timezone": "UTC", "time": "12:00", "target_timezone": "Asia/Tokyo"}
    calls = [ToolCall("convert_time", zones), ToolCall("get_current_time", {"timezone": "Nowhere"})]
    pytest.importorskip("mcp_server_time")
    with MCPClient([sys.executable, "-m", "mcp_server_time"]) as client:
        converted, unknown = results_of(client, *calls)
    assert "T21:00:00+09:00" in converted.content and not converted.is_error
    assert unknown.is_error and unknown.ran and not client.skipped


PNG, PDF = b"\x89PNG\r\n\x1a\n" + bytes(range(256)), b"%PDF-1.4 <</Type/Page>>"
CAMERA = f"""
from mcp.server.mcpserver import Image, MCPServer

server = MCPServer("camera")

@server.tool()
def snap():
    return ["The door:", Image(data={PNG!r}.ljust(5_000_000), format="png")]

server.run()
"""


def test_an_image_from_a_server_on_the_sdk_is_an_attachment_as_trusted_as_its_text():
    with MCPClient([sys.executable, "-c", CAMERA]) as client:
        for untrusted in (True, False):
            tools = client.tools_with(allow=True, untrusted=untrusted)
            [result] = agent_for(tools, ToolCall("snap")).run("Go.").results
            assert (result.content, result.untrusted) == ("The door:", untrusted)
            assert [each.data for each in result.attachments] == [PNG.ljust(5_000_000)]


def test_embedded_files_are_attachments_and_bad_data_is_a_note(odd):
    image = {"type": "image", "data": b64encode(PNG).decode(), "mimeType": "image/jpeg"}
    blob = {"uri": "file:///a.pdf", "blob": encodebytes(PDF * 9).decode()}  # in lines
    bad = [image | {"data": data} for data in ("", "A", "é", "AAAA")]
    bad.append({"type": "audio", "data": "AAAA", "mimeType": "audio/wav"})
    given = [
        {"content": [image, {"type": "resource", "resource": blob}]},
        {"content": [*bad, image]},
        {"content": [image], "structuredContent": {"content": [image]}},
        {"content": [image], "isError": True},
    ]
    both, mixed, repeated, error = results_of(odd(), *(ToolCall("give", each) for each in given))
    files = [(each.media_type, each.data) for each in both.attachments]
    assert files == [("image/png", PNG), ("application/pdf", PDF * 9)]
    assert (mixed.content.count("[Left out, "), len(mixed.attachments)) == (5, 1)
    assert json.loads(repeated.content) == {"content": [image | {"data": "[attached]"}]}
    assert error.is_error
    assert error.content == "[Left out, since it came with an error: image/jpeg]"
