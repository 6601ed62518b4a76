"""The agent loop: ask the model, run the calls that it makes, and ask again until it answers.

To follow a run, read these six files in order:

    loop.py       the loop itself. Start at `Agent._loop`
    steps.py      one request to the model
    calls.py      one tool call: allowed, validated, judged, run and recorded
    tools.py      what a tool is
    hooks.py      how guardrails judge a call
    messages.py   what the history is made of

They all write to a `Run`, which is plain data:

    run.messages     the history
    run.status       "running", until something calls `run.end(...)`
    run.unanswered   the calls in the latest reply that have no result yet
    run.pause        the question that waits for a person, if any
    run.decision     their answer, until it is carried out
    run.events       what happened. `emit` adds one, and tells the listeners, such as a trace

What comes from `_support` does what its name says, and can wait.
"""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property, partial
from typing import Any, Generic

from . import mistakes
from ._support import lifecycle, structured_output
from ._support.hook_metadata import name_of
from ._support.interrupts import handle_interrupt
from ._support.limits import next_step
from ._support.runtime import emit
from .attachments import Attachment
from .calls import run_calls
from .context import Context, window
from .definition import AgentDefinition
from .delegation import task_tool
from .events import Ended
from .hooks import AfterHook, BeforeHook, TextHook
from .messages import Message, UserMessage
from .models import Model
from .run import Decision, Listeners, Output, Run
from .steps import add_reply, answer_text, ask_model, handle_incomplete
from .tools import Tool
from .untrusted import guards_of


@dataclass(frozen=True, eq=False)
class Agent(Generic[Output]):
    """A definition, a model and tools. It holds no conversation, so it can serve many at once."""

    definition: AgentDefinition  # its name, its system prompt and the names of its allowed tools
    model: Model
    tools: Sequence[Tool] = ()
    _: KW_ONLY  # the rest are given by name
    subagents: Sequence[AgentDefinition] = ()  # the Task tool offers these
    output: type[Output] | None = None  # the form of the answer, for `run.output`
    before_run: Sequence[TextHook] = ()  # these see the user's message before the model does
    before_tool: Sequence[BeforeHook] = ()  # these can deny a call, or ask a person about it
    after_tool: Sequence[AfterHook] = ()  # these can change a result
    on_answer: Sequence[TextHook] = ()  # these see the model's text before anyone else does
    context: Context = field(default_factory=window)  # what the model is sent of a long history
    max_steps: int = 20  # model requests in one run, with its subagents
    max_tokens: int = 1_000_000  # input and output tokens, likewise
    max_depth: int = 3  # subagents within subagents
    max_result_chars: int = 20_000  # a longer tool result is cut
    max_identical_actions: int = 9  # in one reply, whatever their results

    def _loop(self, run: Run) -> None:
        while run.status == "running":
            step = next_step(self, run)
            if step > self.max_steps:
                return run.end("max_steps", f"Stopped at the limit of {self.max_steps} steps.")
            if run.tokens_spent >= self.max_tokens:
                return run.end("budget", f"Stopped at the limit of {self.max_tokens:,} tokens.")

            reply = ask_model(self, run, step)  # observe and decide
            add_reply(run, reply)
            if reply.stop != "complete" or reply.is_empty:
                handle_incomplete(run, reply)  # end the run, or ask again
            elif reply.calls:
                run_calls(self, run)  # act. This may end the run as "paused" or "stuck"
            else:
                run.text = answer_text(run)
                run.end("done")

    def run(
        self,
        prompt: str,
        *,
        attachments: Sequence[Attachment] = (),  # images and PDFs
        history: Sequence[Message] = (),
        metadata: Mapping[str, Any] | None = None,  # for your tools and hooks, as `run.metadata`
        on_event: Listeners = None,
    ) -> Run[Output]:
        """Work on one user message. Pass `history=earlier.messages` to continue a conversation."""
        mistakes.check_listener(on_event)
        messages = mistakes.check_start(prompt, attachments, history)
        run = Run(self.definition.name, messages, start=len(messages))
        run.metadata = mistakes.check_metadata(metadata)
        return self._start_or_resume(run, on_event, UserMessage(prompt, attachments=attachments))

    def resume(
        self,
        run: Run,
        *,
        approve: bool | None = None,
        message: str = "",
        on_event: Listeners = None,
    ) -> Run[Output]:
        """Answer a paused run's question, or go on with one that was interrupted or failed.

        With `approve=False`, the model is told `message`. The given run is left as it was.
        """
        mistakes.check_listener(on_event)
        mistakes.check_resume(self, run, approve)
        run = run.copy()
        if approve is not None and (pause := run.open_pause):
            run.decision = Decision(pause, approve, str(message or ""))  # for `check_call`
        return self._start_or_resume(run, on_event)

    def _start_or_resume(
        self, run: Run, on_event: Listeners = None, prompt: UserMessage | None = None
    ) -> Run:
        try:
            lifecycle.begin(self, run, on_event, prompt)  # status "running", and the prompt added
            if run.unanswered:  # a paused run goes on at the call that waited
                run_calls(self, run)
            self._loop(run)
            emit(run, Ended(run.status, run.reason))
        except BaseException as error:  # Ctrl-C, or a model that cannot be reached
            handle_interrupt(self, run, error)  # leaves the work so far in `error.run`
            raise
        finally:
            lifecycle.finish(run)
        return run

    async def arun(
        self,
        prompt: str,
        *,
        attachments: Sequence[Attachment] = (),
        history: Sequence[Message] = (),
        metadata: Mapping[str, Any] | None = None,
        on_event: Listeners = None,
    ) -> Run[Output]:
        """`run` for a web application. It never blocks the event loop, and it can be cancelled."""
        from ._support.async_runs import run_async  # asyncio is slow to import

        run = partial(self.run, prompt, attachments=attachments, history=history, metadata=metadata)
        return await run_async(lambda listener: run(on_event=listener), on_event)

    async def aresume(
        self,
        run: Run,
        *,
        approve: bool | None = None,
        message: str = "",
        on_event: Listeners = None,
    ) -> Run[Output]:
        """`resume` for a web application."""
        from ._support.async_runs import run_async

        resume = partial(self.resume, run, approve=approve, message=message)
        return await run_async(lambda listener: resume(on_event=listener), on_event)

    @cached_property
    def known(self) -> dict[str, Tool]:
        """Every tool by its name. An agent with subagents also has the tool `Task`."""
        task = [task_tool(self.subagents)] if self.subagents else []
        return mistakes.by_name([*self.tools, *task])

    @cached_property
    def allowed(self) -> dict[str, Tool]:
        """The tools in `definition.allowed_tools`: all that the model sees, and all that run."""
        return mistakes.select_tools(self.known, self.definition)

    @property
    def system_prompt(self) -> str:
        """What the model is sent: the definition's prompt, and the form that the answer takes."""
        form = f"\n\n{structured_output.instructions(self.output)}" if self.output else ""
        return self.definition.system_prompt + form

    @property
    def guards(self) -> list[str]:
        """The names of this agent's hooks, with those that its tools carry."""
        own = [hook for tool in self.allowed.values() for hook in guards_of(tool)]
        hooks = [*self.before_run, *own, *self.before_tool, *self.after_tool, *self.on_answer]
        return list(dict.fromkeys(map(name_of, hooks)))

    def __post_init__(self) -> None:
        mistakes.check_agent(self)  # so that none shows only halfway through a conversation
