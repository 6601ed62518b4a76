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
"""

import inspect
import json
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

# Stage 0: The agent loop --------------------------------------------------------------------------


JSON = dict[str, Any]


@dataclass(frozen=True)
class ToolCall:
    """The model's request to run one tool. A provider ties the result to the call by its `id`."""

    name: str
    args: JSON = field(default_factory=dict)
    id: str = field(default="", repr=False, compare=False)


@dataclass(frozen=True)
class ToolResult:
    """What came of one call. The model sees `content` and `is_error`, and the rest is for you."""

    call: ToolCall
    content: str
    is_error: bool = False
    ran: bool = True  # the tool's function started, whatever came of it
    exception: str = field(default="", repr=False, compare=False, kw_only=True)


@dataclass(frozen=True)
class UserMessage:
    text: str


@dataclass(frozen=True)
class Reply:
    """One turn of the model. `opaque` holds it in the provider's own form, thinking included."""

    text: str = ""
    calls: list[ToolCall] = field(default_factory=list)
    stop: str = "complete"  # or "truncated", "blocked" or "failed"
    opaque: JSON = field(default_factory=dict, repr=False, compare=False, kw_only=True)


@dataclass(frozen=True)
class ToolResults:
    """The results of one reply's calls, in call order. Providers want them in one message."""

    results: list[ToolResult]


Message = UserMessage | Reply | ToolResults


class ToolError(Exception):
    """Raise this in a tool to tell the model what went wrong, and what to try instead."""


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    input_schema: JSON  # its parameters, in JSON Schema
    function: Callable[..., Any]

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.function(*args, **kwargs)


@dataclass(frozen=True)
class Request:
    """Everything that the model is told. It remembers nothing from one request to the next."""

    system: str
    messages: Sequence[Message]
    tools: Sequence[Tool] = ()


Model = Callable[[Request], Reply]


@dataclass
class Run:
    """The work on one user message. Check `status` before you use `text`."""

    messages: list[Message]  # the whole conversation, earlier turns included
    start: int = 0  # where in `messages` this run began
    status: str = "running"  # then "done", "paused", "max_steps", or why a reply was unusable
    steps: int = 0  # how many requests the model has answered
    text: str = ""
    pending: ToolCall | None = None  # the call that waits for a person
    reason: str = ""  # and why it waits

    @property
    def results(self) -> list[ToolResult]:
        """This run's tool results, in order."""
        return Run(self.messages[self.start :]).all_results

    @property
    def all_results(self) -> list[ToolResult]:
        """The results of the whole conversation. Sum a total over these."""
        return [r for each in self.messages if isinstance(each, ToolResults) for r in each.results]

    @property
    def unanswered(self) -> list[ToolCall]:
        """The calls that have no result yet. Each call gets exactly one, in call order."""
        calls = [call for each in self.messages if isinstance(each, Reply) for call in each.calls]
        return calls[len(self.all_results) :]


def refusal(call: ToolCall, reason: str) -> ToolResult:
    """The result of a call that did not run."""
    return ToolResult(call, reason, is_error=True, ran=False)


def execute_tool(tool: Tool, call: ToolCall) -> ToolResult:
    """Call the tool's function. Whatever happens becomes a result that the model can act on."""
    try:
        value = tool.function(**call.args)
        return ToolResult(call, value if isinstance(value, str) else json.dumps(value, default=str))
    except ToolError as error:
        return ToolResult(call, str(error) or "The tool failed.", is_error=True)
    except Exception as error:  # its message may hold a secret, so the model gets only its type
        return ToolResult(call, type(error).__name__, is_error=True, exception=repr(error))


def record_result(run: Run, result: ToolResult) -> None:
    """Add a result to the history, beside those of the same reply's earlier calls."""
    if isinstance(last := run.messages[-1], ToolResults):
        run.messages[-1] = ToolResults([*last.results, result])  # other runs may share the old one
    else:
        run.messages.append(ToolResults([result]))


def add_reply(run: Run, reply: Reply) -> None:
    """Count a step and put its reply into the history. End the run, unless there are calls."""
    run.steps += 1
    if reply.stop in ("blocked", "failed") or not (reply.calls or reply.text.strip()):
        run.status = "failed" if reply.stop == "complete" else reply.stop
        return  # a provider would not take such a reply back
    run.messages.append(reply)
    if reply.stop == "truncated":  # amount=40 may be the start of amount=400, so nothing runs
        for call in reply.calls:
            record_result(run, refusal(call, "Not run, because the reply was cut off."))
        run.status, run.text = "truncated", reply.text
    elif not reply.calls:
        run.status, run.text = "done", reply.text


def run_loop(run: Run, ask: Callable[[Run], Reply], act: Callable[..., Any], max_steps: int) -> Run:
    """The agent loop: ask the model, run the calls that it makes, and ask again."""
    while run.status == "running":
        if run.unanswered:
            if result := act(run, run.unanswered[0]):  # there is none if the run has paused
                record_result(run, result)
        elif run.steps >= max_steps:
            run.status = "max_steps"
        else:
            add_reply(run, ask(run))
    return run


# Stage 1: Allowed tools ---------------------------------------------------------------------------


@dataclass(frozen=True)
class AgentDefinition:
    name: str
    description: str  # for whoever chooses an agent. The model never sees it
    system_prompt: str  # for the model, in every request
    allowed_tools: Sequence[str] = ()  # the only tools that the model sees, and that can run


Hook = Callable[[Any, Run], object]  # it is given a call or a result, and the run so far


@dataclass
class Agent:
    """A definition, a model and tools. It holds no conversation, so it can serve many."""

    definition: AgentDefinition
    model: Model
    tools: Sequence[Tool] = ()
    _: KW_ONLY
    before_tool: Sequence[Hook] = ()  # these can deny a call, or ask a person about it
    after_tool: Sequence[Hook] = ()  # these can change a result
    context: Callable[[list[Message]], list[Message]] = list  # chooses the messages to send
    max_steps: int = 20

    def __post_init__(self) -> None:
        self.allowed = select_tools(self.definition, self.tools)

    def run(self, prompt: str, *, history: Sequence[Message] = ()) -> Run:
        """Work on one message. Pass `history=earlier.messages` to continue a conversation."""
        return self.loop(start_run(prompt, history))

    def resume(self, run: Run, *, approve: bool, message: str = "") -> Run:
        """Answer a paused run's question. If you decline, the model is told `message`."""
        return self.loop(apply_decision(self, run, approve is True, message))

    def loop(self, run: Run) -> Run:
        return run_loop(run, partial(ask_model, self), partial(run_call, self), self.max_steps)


def select_tools(definition: AgentDefinition, tools: Sequence[Tool]) -> dict[str, Tool]:
    """Return the allowed tools by name. This is least privilege: no other tool can run."""
    known = {each.name: each for each in tools}
    if missing := [name for name in definition.allowed_tools if name not in known]:
        raise ValueError(f"allowed_tools names {missing}, but no such tool was given.")
    return {name: known[name] for name in definition.allowed_tools}


def run_call(agent: Agent, run: Run, call: ToolCall) -> ToolResult | None:
    """Let a call through if its tool is allowed and its arguments are valid, or else refuse it."""
    if call.name not in agent.allowed:
        return refusal(call, f"There is no tool {call.name!r}. Your tools: {list(agent.allowed)}.")
    try:
        args = validate_arguments(agent.allowed[call.name], call.args)
    except ToolError as error:
        return refusal(call, f"Invalid arguments for {call.name}. {error}")
    return guard_call(agent, run, replace(call, args=args))


# Stage 2: The request -----------------------------------------------------------------------------


def ask_model(agent: Agent, run: Run) -> Reply:
    """Send the system prompt, the history and the allowed tools, and return the model's reply."""
    messages, tools = agent.context(list(run.messages)), list(agent.allowed.values())
    return agent.model(Request(agent.definition.system_prompt, messages, tools))


def start_run(prompt: str, history: Sequence[Message]) -> Run:
    """Begin a run with the user's message, after a copy of the conversation so far."""
    if Run(list(history)).unanswered:
        raise ValueError("A call in this history has no result. Resume its paused run first.")
    return Run([*history, UserMessage(prompt)], start=len(history))


# Stage 3: Tools and providers ---------------------------------------------------------------------


JSON_TYPES = {str: "string", int: "integer", float: "number", bool: "boolean"}


def has_type(value: Any, json_type: str) -> bool:
    """A whole number is a number too. True, NaN and infinity are not."""
    is_number = type(value) in (int, float) and abs(value) < float("inf")
    return is_number if json_type == "number" else JSON_TYPES.get(type(value)) == json_type


def tool(function: Callable[..., Any]) -> Tool:
    """Make a tool of a function, from its name, its docstring and its type hints."""
    properties: JSON = {}
    for name, parameter in inspect.signature(function, eval_str=True).parameters.items():
        if parameter.annotation not in JSON_TYPES:
            raise TypeError(f"Give {name} one of the type hints str, int, float and bool.")
        default = {} if parameter.default is parameter.empty else {"default": parameter.default}
        properties[name] = {"type": JSON_TYPES[parameter.annotation], **default}
    required = [name for name in properties if "default" not in properties[name]]
    schema = {"type": "object", "properties": properties, "required": required}
    return Tool(function.__name__, inspect.getdoc(function) or "", schema, function)


def validate_arguments(tool: Tool, args: JSON) -> JSON:
    """Return the arguments with their defaults, or raise a ToolError that says what to repair."""
    properties = tool.input_schema["properties"]
    if missing := [name for name in tool.input_schema.get("required", []) if name not in args]:
        raise ToolError(f"These are missing: {missing}.")
    for name, value in args.items():
        if name not in properties or not has_type(value, properties[name]["type"]):
            raise ToolError(f"{name}={value!r} does not fit the parameters {properties}.")
    return {name: each["default"] for name, each in properties.items() if "default" in each} | args


STOPS = dict.fromkeys(["end_turn", "tool_use", "STOP", "stop", "tool_calls"], "complete")
STOPS |= dict.fromkeys(["max_tokens", "MAX_TOKENS", "length"], "truncated")
STOPS |= dict.fromkeys(["refusal", "SAFETY", "content_filter"], "blocked")


def declare(tool: Tool, schema_key: str) -> JSON:
    """All that a model ever learns about a tool."""
    return {"name": tool.name, "description": tool.description, schema_key: tool.input_schema}


def to_anthropic(message: Message) -> JSON:
    """Put a message into the form that Claude's API takes."""
    if isinstance(message, UserMessage):
        return {"role": "user", "content": message.text}
    if isinstance(message, Reply):
        return {"role": "assistant", "content": message.opaque.get("anthropic", message.text)}
    outcomes = [(r.call, {"content": r.content, "is_error": r.is_error}) for r in message.results]
    blocks = [{"type": "tool_result", "tool_use_id": call.id, **rest} for call, rest in outcomes]
    return {"role": "user", "content": blocks}


def ask_anthropic(client: Any, model_id: str, request: Request) -> Reply:
    """Make one request to Claude, through an `anthropic.Anthropic` client."""
    body = {"system": request.system, "messages": [to_anthropic(m) for m in request.messages]}
    tools = [declare(each, "input_schema") for each in request.tools]
    answer = client.messages.create(model=model_id, max_tokens=16_000, tools=tools, **body)
    blocks = [b.to_dict() for b in answer.content if b.type != "text" or b.text.strip()]
    text = "".join(b["text"] for b in blocks if b["type"] == "text")
    calls = [ToolCall(b["name"], b["input"], b["id"]) for b in blocks if b["type"] == "tool_use"]
    return Reply(text, calls, STOPS.get(answer.stop_reason, "failed"), opaque={"anthropic": blocks})


def to_gemini(message: Message) -> JSON:
    """Put a message into the form that Gemini's API takes."""
    if isinstance(message, UserMessage):
        return {"role": "user", "parts": [{"text": message.text}]}
    if isinstance(message, Reply):
        return {"role": "model", "parts": message.opaque.get("gemini", [{"text": message.text}])}
    outcomes = [(r.call, {"error" if r.is_error else "output": r.content}) for r in message.results]
    answers = [{"id": call.id or None, "name": call.name, "response": r} for call, r in outcomes]
    return {"role": "user", "parts": [{"function_response": answer} for answer in answers]}


def ask_gemini(client: Any, model_id: str, request: Request) -> Reply:
    """Make one request to Gemini, through a `google.genai.Client`."""
    contents = [to_gemini(message) for message in request.messages]
    functions = [declare(each, "parameters_json_schema") for each in request.tools]
    config: JSON = {"system_instruction": request.system or None, "automatic_continuation": False}
    config["tools"] = [{"function_declarations": functions}] if functions else None
    answer = client.models.generate_content(model=model_id, contents=contents, config=config)
    if not answer.candidates:
        return Reply(stop="blocked")
    parts = [p.to_json_dict() for p in answer.parts or [] if any(p.to_json_dict().values())]
    text = "".join(part.get("text", "") for part in parts if not part.get("thought"))
    calls = [ToolCall(c.name, c.args or {}, c.id or "") for c in answer.function_calls or []]
    stop = STOPS.get(answer.candidates[0].finish_reason, "failed")
    return Reply(text, calls, stop, opaque={"gemini": parts})


def to_openai(message: Message) -> list[JSON]:
    """Put a message into OpenAI's form, in which each result is a message of its own."""
    if isinstance(message, UserMessage):
        return [{"role": "user", "content": message.text}]
    if isinstance(message, Reply):
        return [{"role": "assistant", **message.opaque.get("openai", {}), "content": message.text}]
    texts = [(r.call, f"Error: {r.content}" if r.is_error else r.content) for r in message.results]
    return [{"role": "tool", "tool_call_id": call.id, "content": text} for call, text in texts]


def ask_openai(client: Any, model_id: str, request: Request) -> Reply:
    """Make one request to OpenAI or to a server like it, through an `openai.OpenAI` client."""
    history = [each for message in request.messages for each in to_openai(message)]
    body: JSON = {"messages": [{"role": "system", "content": request.system}, *history]}
    tools = [{"type": "function", "function": declare(t, "parameters")} for t in request.tools]
    # On this API, OpenAI's current models take tools only while they do not reason.
    body |= {"tools": tools, "reasoning_effort": "none"} if tools else {}
    choice, calls = client.chat.completions.create(model=model_id, **body).choices[0], []
    for use in choice.message.tool_calls or []:
        try:
            args = {**json.loads(use.function.arguments or "{}")}
        except (ValueError, TypeError):  # no tool has such a parameter, so the model will be told
            args = {"not a JSON object": use.function.arguments}
        use.function.arguments = json.dumps(args)  # a server refuses to take broken JSON back
        calls.append(ToolCall(use.function.name, args, use.id))
    turn = {name: value for name, value in choice.message.to_dict().items() if value}
    stop = "blocked" if "refusal" in turn else STOPS.get(choice.finish_reason, "failed")
    return Reply(turn.get("content", ""), calls, stop, opaque={"openai": turn})


def drop_stale_thinking(model: Model, request: Request) -> Reply:
    """Claude signs its thinking with all that came before it, and refuses it once that changes."""
    prefix, messages = hash((request.system, repr(request.tools))), list(request.messages)
    for n, message in enumerate(request.messages):
        if isinstance(message, Reply) and message.opaque.get("prefix", prefix) != prefix:
            blocks = [b for b in message.opaque["anthropic"] if "thinking" not in b["type"]]
            messages[n] = replace(message, opaque={"anthropic": blocks})
        prefix = hash((prefix, repr(message)))
    reply = model(replace(request, messages=messages))
    return replace(reply, opaque=reply.opaque | {"prefix": prefix})


def connect(name: str) -> Model:
    """Return a live model. Its SDK reads the key, and any other address, from the environment."""
    match name.split(":", 1):
        case ["anthropic", model_id]:
            client = import_module("anthropic").Anthropic()
            return partial(drop_stale_thinking, partial(ask_anthropic, client, model_id))
        case ["gemini", model_id]:
            return partial(ask_gemini, import_module("google.genai").Client(), model_id)
        case ["openai", model_id]:
            return partial(ask_openai, import_module("openai").OpenAI(), model_id)
    raise ValueError(f'Name a model as "anthropic:ID", "gemini:ID" or "openai:ID", not {name!r}.')


# Stage 4: Guardrails ------------------------------------------------------------------------------


@dataclass(frozen=True)
class Ask:
    """Pause the run until a person approves this call. The person reads the reason."""

    reason: str = "This call needs a person's approval."


@dataclass(frozen=True)
class Deny:
    """Do not run this call. The model reads the reason, so say what it can do instead."""

    reason: str = "This call is not allowed."


def run_before_hooks(hooks: Sequence[Hook], call: ToolCall, run: Run) -> Ask | Deny | None:
    """Return the strictest verdict on a call. Hooks fail closed: one that breaks denies it."""
    question = None
    for hook in hooks:
        try:
            verdict = hook(call, run)
        except Exception as error:
            verdict = Deny(f"A guardrail raised {type(error).__name__}.")
        if not isinstance(verdict, Ask | None):
            return verdict if isinstance(verdict, Deny) else Deny("A guardrail gave no verdict.")
        question = question or verdict
    return question


def run_after_hooks(hooks: Sequence[Hook], result: ToolResult, run: Run) -> ToolResult:
    """Let each hook replace a result's content. If one breaks, the content is withheld."""
    try:
        for hook in hooks:
            if not isinstance(content := hook(result, run), str | None):
                raise TypeError("An after hook returns text or None.")
            result = result if content is None else replace(result, content=content)
    except Exception:
        return replace(result, content="The tool ran, but a guardrail failed.", is_error=True)
    return result


def guard_call(agent: Agent, run: Run, call: ToolCall, approved: bool = False) -> ToolResult | None:
    """Run a valid call between its hooks, or pause the run and return None."""
    verdict = run_before_hooks(agent.before_tool, call, run)
    if isinstance(verdict, Deny):
        return refusal(call, f"Denied: {verdict.reason}")
    if isinstance(verdict, Ask) and not approved:
        run.status, run.pending, run.reason = "paused", call, verdict.reason
        return None
    return run_after_hooks(agent.after_tool, execute_tool(agent.allowed[call.name], call), run)


def apply_decision(agent: Agent, run: Run, approve: bool, message: str) -> Run:
    """Give a paused run's pending call its result, in a new run that the loop can go on with."""
    if run.pending is None:
        raise ValueError("No call is waiting in this run. Was it resumed already?")
    call, run.pending = run.pending, None  # so that a second click cannot pay a second time
    resumed = Run(list(run.messages), start=run.start, steps=run.steps)
    result = guard_call(agent, resumed, call, approved=True) if approve else None
    record_result(resumed, result or refusal(call, f"Denied by a person. {message}".strip()))
    return resumed


# Stage 5: Tests -----------------------------------------------------------------------------------


def scripted(*replies: Reply | str) -> Model:
    """Return a model that gives these replies in order, whatever it is asked."""
    script = [Reply(each) if isinstance(each, str) else each for each in replies]

    def model(request: Request) -> Reply:
        if not script:
            raise RuntimeError("The script has run out of replies.")
        return script.pop(0)

    return model


# Stage 6: Memory ----------------------------------------------------------------------------------


def count_tokens(message: Message) -> int:
    """A rough count: about four characters make a token."""
    return len(repr(message)) // 4


def window(max_tokens: int = 100_000) -> Callable[[list[Message]], list[Message]]:
    """Drop the oldest messages until the rest fit. The question and the latest step always stay."""

    def context(messages: list[Message]) -> list[Message]:
        question = max(n for n, each in enumerate(messages) if isinstance(each, UserMessage))
        size, start = sum(map(count_tokens, messages)), 0
        for n, message in enumerate(messages):
            # A cut before one of these never parts a call from its result.
            if isinstance(message, UserMessage if n <= question else Reply):
                start = n
                if size <= max_tokens:
                    break
            size -= 0 if n == question else count_tokens(message)
        return messages[start:] if start <= question else [messages[question], *messages[start:]]

    return context


@dataclass(frozen=True)
class Note:
    id: int
    text: str


def words(text: str) -> set[str]:
    return set("".join(each if each.isalnum() else " " for each in text.casefold()).split())


def rank_notes(notes: Sequence[Note], query: str, k: int) -> list[Note]:
    """Return up to `k` notes that share words with the query, best first."""
    scores = {note: len(words(note.text) & words(query)) for note in notes}
    return sorted((note for note in notes if scores[note]), key=lambda note: -scores[note])[:k]


class Memory:
    """One user's long-term memory. Your code chooses the user, so no prompt can change it."""

    def __init__(self, path: str | Path, *, user: str) -> None:
        self.path, self.user = path, user
        columns = "id INTEGER PRIMARY KEY AUTOINCREMENT, user TEXT, text TEXT"
        self.sql(f"CREATE TABLE IF NOT EXISTS notes ({columns})")
        methods: JSON = {"save_note": self.remember, "search_notes": self.search}
        self.tools = [replace(tool(method), name=name) for name, method in methods.items()]

    def sql(self, statement: str, *values: object) -> list[Any]:
        with closing(sqlite3.connect(self.path)) as database, database:
            database.execute("PRAGMA secure_delete = ON")  # what is forgotten is overwritten
            return database.execute(statement, values).fetchall()

    def remember(self, text: str) -> Note:
        """Save a short note for later conversations."""
        insert = "INSERT INTO notes (user, text) VALUES (?, ?) RETURNING id"
        return Note(self.sql(insert, self.user, text)[0][0], text)

    def search(self, query: str, k: int = 5) -> list[Note]:
        """Find up to k of the notes that were saved in earlier conversations, best first."""
        rows = self.sql("SELECT id, text FROM notes WHERE user = ? ORDER BY id", self.user)
        return rank_notes([Note(*row) for row in rows], query, k)

    def forget(self, note_id: int) -> None:
        """Delete one of this user's notes."""
        if not self.sql("DELETE FROM notes WHERE id=? AND user=? RETURNING id", note_id, self.user):
            raise ValueError(f"There is no note {note_id}.")


# Exported from my_agentkit.ipynb, which leaves this file alone once you edit it: dce64b696d4e
