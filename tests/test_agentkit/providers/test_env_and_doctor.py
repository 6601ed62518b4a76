"""The course folder's `.env`, as students save and misplace it, and `agentkit doctor`."""

import os
import re
import shutil
import warnings

import pytest
from helpers.docs import blocks, read_page, run_samples
from helpers.paths import ROOT
from helpers.strict_servers import KEY, Claude, Say

from coursekit.cli import doctor, main
from coursekit.common import settings
from coursekit.common.settings import SettingsError, live_model_name, save_model
from coursekit.common.student_folder import MANIFEST

TEXT = f"AGENTKIT_MODEL=gemini\n# Zoë's key\nGEMINI_API_KEY={KEY}\n"


@pytest.fixture
def copy(tmp_path, monkeypatch):
    """A student's copy inside a clone, seen from a kernel that is not under test."""
    clone = tmp_path / "Zoë's clone"
    folder = clone / "my-course"
    for part in ("coursekit", "my-course/notebooks", "my-course/exercises"):
        (clone / part).mkdir(parents=True)
    for name in ("coursekit/__main__.py", f"my-course/{MANIFEST}"):
        (clone / name).touch()
    shutil.copy(ROOT / ".env.example", folder)
    monkeypatch.chdir(folder / "notebooks")
    monkeypatch.delenv("PYTEST_VERSION")
    monkeypatch.delenv("AGENTKIT_OFFLINE", raising=False)
    return folder


@pytest.fixture
def examine(monkeypatch, capsys):
    """Run the doctor, without the slow part."""

    def run(live=False):
        code = doctor.doctor(live)
        output = capsys.readouterr().out
        assert KEY not in output and code == ("\nFIX" in output)
        return code, output

    monkeypatch.setattr(doctor, "kernel", list)
    return run


def write(path, text):
    path.write_bytes(text.encode() if isinstance(text, str) else text)


@pytest.mark.parametrize(
    "content",
    [
        TEXT,
        TEXT.replace("\n", "\r\n").encode("utf-8-sig"),
        TEXT.replace("\n", "\r"),
        f" AGENTKIT_MODEL = 'gemini'  # mine\n\nexport GEMINI_API_KEY=\"{KEY}\"",
        f"agentkit_model=gemini \nGOOGLE_API_KEY=\ngemini_api_key={KEY}",
    ],
)
def test_files_that_work(copy, content):
    write(copy / ".env", content)
    assert (live_model_name(), os.environ["GEMINI_API_KEY"]) == ("gemini", KEY)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (TEXT.encode("utf-16"), "UTF-16"),
        (b"A\0=\0b\0", "UTF-16"),
        (TEXT.encode("cp1252"), "Encoding to UTF-8"),
        (f"AGENTKIT_MODEL=gemini\n\n\n{KEY}\n", "Line 4 of"),
        (f'$env:GEMINI_API_KEY="{KEY}"', "Line 1 of"),
        (f"set GEMINI_API_KEY={KEY}", "NAME=value"),
        (f"GEMINI_API_KEY: {KEY}", "NAME=value"),
        (f'GEMINI_API_KEY="{KEY}', "NAME=value"),
        ("{\\rtf1\\ansi AGENTKIT_MODEL=gemini}", "plain text"),
        ("AGENTKIT_MODEL=claude", "does not start with a provider"),
    ],
)
def test_files_that_do_not_are_named_as_the_cause(copy, content, cause, examine):
    write(copy / ".env", content)
    with pytest.raises(SettingsError, match=cause) as caught:
        live_model_name()
    assert KEY not in str(caught.value)
    assert cause in examine()[1]


@pytest.mark.parametrize(
    "place", [".env.txt", "env", ".env.example", "notebooks/.env", "exercises/.env", "../.env"]
)
def test_a_misplaced_file_is_named_and_not_read(copy, place, capsys, examine, monkeypatch):
    write(copy / place, TEXT)
    named = f"{(copy / place).resolve()} is"
    assert live_model_name() is None and "GEMINI_API_KEY" not in os.environ
    assert named in capsys.readouterr().err
    monkeypatch.chdir(copy.parent)  # where `uv run agentkit doctor` is typed
    code, output = examine()
    assert code == 1 and named in output and f"Lessons read {copy / '.env'}" in output


def test_with_no_file_or_only_a_key_lessons_replay_quietly(copy, capsys, examine):
    assert live_model_name() is None
    write(copy / ".env", f"GEMINI_API_KEY={KEY}")
    assert live_model_name() is None
    assert capsys.readouterr() == ("", "")
    code, output = examine()
    assert code == 0 and "GEMINI_API_KEY (from .env)" in output and "lessons replay" in output
    assert examine(live=True)[0] == 1


def test_a_clone_reads_its_own_file_and_no_other_folder_reads_any(copy, tmp_path, monkeypatch):
    write(tmp_path / ".env", TEXT)
    monkeypatch.chdir(tmp_path)
    assert live_model_name() is None
    write(copy.parent / ".env", "AGENTKIT_MODEL=ollama")
    monkeypatch.chdir(copy.parent / "coursekit")
    assert live_model_name() == "ollama" and "GEMINI_API_KEY" not in os.environ


@pytest.mark.parametrize("variable", ["PYTEST_VERSION", "AGENTKIT_OFFLINE"])
def test_tests_and_checks_never_go_live(copy, variable, monkeypatch, examine):
    write(copy / ".env", TEXT)
    monkeypatch.setenv("AGENTKIT_MODEL", "ollama")
    monkeypatch.setenv(variable, "1")
    assert live_model_name() is None and examine(live=True)[0] == 1
    assert "GEMINI_API_KEY" not in os.environ


def test_the_real_environment_wins(copy, monkeypatch, examine):
    write(copy / ".env", TEXT)
    monkeypatch.setenv("AGENTKIT_MODEL", "ollama")
    assert live_model_name() == "ollama"
    assert "AGENTKIT_MODEL is also set in your computer's environment" in examine()[1]


def test_an_edit_needs_no_restart(copy):
    for text, name in [(TEXT, "gemini"), ("AGENTKIT_MODEL=ollama", "ollama"), ("", None)]:
        write(copy / ".env", text)
        assert live_model_name() == name
    assert "GEMINI_API_KEY" not in os.environ


def test_each_block_of_the_example_selects_a_model(copy):
    blocks = (copy / ".env.example").read_text(encoding="utf-8").split("\n\n")[1:]
    names = []
    for block in blocks:
        write(copy / ".env", re.sub(r"(?m)^# (?=\w+=)", "", block))
        names.append(live_model_name())
        assert settings.read_env(copy / ".env").keys() <= set(settings.KNOWN)
    assert names == ["anthropic", "gemini", "ollama", "openai:MODEL_ID"]


def test_save_model_keeps_the_rest_of_the_file_and_shows_no_key(copy, monkeypatch, capsys):
    write(copy / ".env", TEXT.encode("utf-8-sig"))
    monkeypatch.setattr(settings, "getpass", lambda prompt: f" other-{KEY} ")
    save_model("anthropic", "http://localhost:1")
    assert (live_model_name(), os.environ["ANTHROPIC_API_KEY"]) == ("anthropic", f"other-{KEY}")
    monkeypatch.setattr(settings, "getpass", lambda prompt: "")
    save_model("gemini")
    assert (live_model_name(), os.environ["GEMINI_API_KEY"]) == ("gemini", KEY)
    save_model(None)
    assert live_model_name() is None
    assert "# Zoë's key" in (copy / ".env").read_text(encoding="utf-8")
    output = capsys.readouterr().out
    assert "at localhost:1" in output and "now replay" in output and KEY not in output


def test_save_model_makes_a_private_file_and_refuses_a_wrong_name(copy):
    with pytest.raises(SettingsError, match="provider"):
        save_model("claude")
    assert not (copy / ".env").exists()
    save_model("ollama")
    assert live_model_name() == "ollama"
    assert os.name == "nt" or (copy / ".env").stat().st_mode & 0o077 == 0


def test_the_samples_in_the_docs_run(copy, monkeypatch, capsys):
    page = read_page("models.md")
    *choices, own_code = blocks(page)
    monkeypatch.setattr(settings, "getpass", lambda prompt: KEY)
    for sample, name in zip(choices, ["gemini", "openai:my-model"], strict=True):
        run_samples([sample])
        assert live_model_name() == name
    with Claude() as server:
        save_model("anthropic", server.url)
        server.script(server.error(402, "No credit."), Say("Hello!"))
        run_samples([own_code])
    assert capsys.readouterr().out.endswith("Details: No credit.\nHello!\n")
    assert f"ollama pull {settings.PROVIDERS['ollama'].default_model}`" in page


def test_doctor_finds_a_working_installation(capsys):
    assert doctor.doctor(live=False) == 0
    output = capsys.readouterr().out
    assert all(f"ok   {part}" in output for part in ("Python", "Packages", "Kernel", "Widgets"))


def test_a_command_hides_the_warning_that_zmq_gives_on_windows(monkeypatch, recwarn):
    def kernel():
        for text in ("Proactor event loop does not implement add_reader", "Another."):
            warnings.warn(text, RuntimeWarning, stacklevel=1)
        yield "ok", "Kernel", "It starts."

    monkeypatch.setattr(doctor, "kernel", kernel)
    main(["doctor"])
    assert [str(each.message) for each in recwarn if each.category is RuntimeWarning] == [
        "Another."
    ]


def test_doctor_names_a_missing_and_an_untested_package(monkeypatch, examine):
    monkeypatch.setattr(doctor.metadata, "requires", lambda name: ["openai<1", "not-here"])
    monkeypatch.setattr("jupyter_core.paths.jupyter_path", lambda *parts: [])
    output = examine()[1]
    assert "needs <1" in output and "not-here is missing" in output and "FIX  Widgets" in output


def test_doctor_names_a_kernel_that_does_not_start(monkeypatch):
    def refuse(*args, **options):
        raise PermissionError("blocked")

    monkeypatch.setattr("jupyter_client.manager.KernelManager.start_kernel", refuse)
    [(state, _, text)] = doctor.kernel()
    assert state == "FIX" and "blocked" in text


def test_doctor_names_a_missing_key_and_a_misspelt_one(copy, examine):
    write(copy / ".env", f"AGENTKIT_MODEL=anthropic\nANTHROPIC_KEY={KEY}")
    code, output = examine()
    assert code == 1 and "There is no key" in output and "Did you mean ANTHROPIC_API_KEY?" in output


CALL = Say(calls=[("get_number", {})])


@pytest.mark.parametrize(
    ("answers", "finding"),
    [
        ([CALL, Say("It is 4,721.")], "ok   Live      It called the tool"),
        ([CALL, Say("It is 7.")], "did not use the tool's result"),
        ([Say("It is 7.")], "did not call the tool"),
        ([Say(stop="refusal")], "did not finish"),
        ([], "refused the request"),
    ],
)
def test_doctor_live(copy, examine, answers, finding):
    with Claude() as server:
        lines = f"ANTHROPIC_BASE_URL={server.url}\nANTHROPIC_API_KEY={KEY}"
        write(copy / ".env", f"AGENTKIT_MODEL=anthropic\n{lines}")
        assert (examine()[0], server.requests) == (0, [])
        server.script(*answers)
        code, output = examine(live=True)
    assert finding in output and (code == 0) == finding.startswith("ok")


def test_a_key_does_not_follow_a_change_of_address(copy, monkeypatch):
    def save(key, address=None):
        monkeypatch.setattr(settings, "getpass", lambda prompt: key)
        settings.save_model("openai:m", address)
        saved = settings.read_env(copy / ".env")
        return saved["OPENAI_BASE_URL"], saved["OPENAI_API_KEY"]

    campus = "http://127.0.0.1:8000/v1"
    assert save("campus-key", campus) == (campus, "campus-key")
    assert save("", campus) == (campus, "campus-key")
    assert save("openai-key") == ("", "openai-key")
    assert save("") == ("", "openai-key")
    assert save("", campus) == (campus, "none")
    with pytest.raises(settings.SettingsError, match="not an address"):
        save("other-key", "a-key-in-the-wrong-place")
    assert save("", campus) == (campus, "none")


@pytest.mark.parametrize(("typed", "saved"), [("", "none"), ("campus-key", "campus-key")])
def test_ollamas_key_does_not_follow_a_change_of_address(copy, monkeypatch, typed, saved):
    (copy / ".env").write_text(f"OLLAMA_API_KEY={KEY}\n", encoding="utf-8")
    monkeypatch.setattr(settings, "getpass", lambda prompt: typed)
    settings.save_model("ollama")
    assert settings.read_env(copy / ".env")["OLLAMA_API_KEY"] == KEY
    settings.save_model("ollama", "http://127.0.0.1:8000")
    assert settings.read_env(copy / ".env")["OLLAMA_API_KEY"] == saved
