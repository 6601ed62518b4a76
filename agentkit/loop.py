"""The agent loop: ask the model, run the calls that it makes, and ask again until it answers."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field

from . import mistakes
from .calls import refusal, run_calls
from .context import Context, View, window
from .definition import AgentDefinition
from .events import Ended, Judged, Screened, Started
from .hooks import AfterHook, BeforeHook, TextHook, name_of
from .messages import Message
from .models import Model
from .run import Listeners, Pause, Run, check_history, combine, current_run
from .steps import ask_model, handle_incomplete, is_stuck, stop_early, take_input, whole_answer
from .tools import Tool


@dataclass(frozen=True, eq=False)
class Agent:
    """A definition, a model and tools. It holds no conversation, so it can serve many at once."""

    definition: AgentDefinition
    model: Model
    tools: Sequence[Tool] = ()
    _: KW_ONLY
    before_run: Sequence[TextHook] = ()  # these see the user's message before the model does
    before_tool: Sequence[BeforeHook] = ()
    after_tool: Sequence[AfterHook] = ()
    on_answer: Sequence[TextHook] = ()  # these see the model's text before anyone else does
    context: Context = field(default_factory=window)
    max_steps: int = 20  # model requests in one run
    max_tokens: int = 1_000_000  # reported input and output tokens in one run
    max_result_chars: int = 20_000  # a longer tool result is cut
    allowed: dict[str, Tool] = field(init=False, repr=False)

    def _loop(self, run: Run) -> None:
        view = View(self.context)
        while run.status == "running":
            if run.steps >= self.max_steps:
                return run.end("max_steps", f"Stopped at the limit of {self.max_steps} steps.")
            if run.usage.input_tokens + run.usage.output_tokens >= self.max_tokens:
                return run.end("budget", f"Stopped at the limit of {self.max_tokens:,} tokens.")

            reply = ask_model(self, run, view)  # observe and decide
            if reply.stop != "complete" or reply.is_empty:
                handle_incomplete(run, reply)
                continue

            run.messages.append(reply)
            if reply.calls:
                self._act(run)
            else:
                run.text = whole_answer(run)
                run.end("done")

    def _act(self, run: Run, approved: Pause | None = None) -> None:
        run_calls(self, run, approved)  # this may pause the run
        if run.status == "running" and is_stuck(self, run):
            run.end("stuck", "The same call gave the same result three times in a row.")

    def run(
        self, prompt: str, *, history: Sequence[Message] = (), on_event: Listeners = None
    ) -> Run:
        """Work on one user message. Pass `history=earlier.messages` to continue a conversation."""
        if not isinstance(prompt, str) or not prompt.strip():
            raise ValueError('Give the agent some text to work on: agent.run("Hello").')
        if isinstance(history, Run):
            raise TypeError("Pass the run's messages: history=run.messages.")
        mistakes.check_listener(on_event)
        messages = list(history or ())
        check_history(messages)
        run = Run(self.definition.name, messages, start=len(messages))
        return self._carry_out(run, on_event, notes=take_input(self, run, prompt))

    def resume(
        self,
        run: Run,
        *,
        approve: bool | None = None,
        message: str = "",
        on_event: Listeners = None,
    ) -> Run:
        """Answer a paused run's question, or go on with an interrupted or failed run.

        With `approve=False`, the model is told `message`. The given run is left as it was.
        """
        mistakes.check_listener(on_event)
        mistakes.check_resume(self, run, approve)
        pause, run = run.pause, run.copy()
        run.status, run.reason, run.pause = "running", "", None
        return self._carry_out(run, on_event, pause, approve, str(message or ""))

    def _carry_out(
        self,
        run: Run,
        on_event: Listeners,
        pause: Pause | None = None,
        approve: bool | None = None,
        message: str = "",
        notes: Sequence[Screened] = (),
    ) -> Run:
        """Run the loop. Whatever it raises carries the run, so that no work is lost."""
        declarations = [tool.declaration for tool in self.allowed.values()]
        outer = current_run.set(run)
        try:
            if pause:
                mistakes.claim(pause)
            run.listener = combine(on_event)
            run.emit(Started(run.agent, self.definition.system_prompt, declarations, self.guards))
            for note in notes:
                run.emit(note)
            if pause:
                run.emit(Judged(pause.call, "approved" if approve else "declined", message))
                if not approve:
                    run.answer(refusal(pause.call, f"Denied by a person. {message}".strip()))
                self._act(run, pause if approve else None)
            self._loop(run)
            run.emit(Ended(run.status, run.reason))
        except mistakes.AlreadyAnswered:
            raise  # nothing happened, and this copy of the run must not go on
        except BaseException as error:
            if run.status == "running":
                stop_early(run, error)
            vars(error).update(run=run, agent=self)
            raise
        finally:
            run.listener = None
            current_run.reset(outer)
        return run

    @property
    def guards(self) -> list[str]:
        """The names of this agent's hooks, with those that its tools carry."""
        own = [tool.guard for tool in self.allowed.values() if tool.guard]
        hooks = [*self.before_run, *own, *self.before_tool, *self.after_tool, *self.on_answer]
        return list(dict.fromkeys(map(name_of, hooks)))

    def __post_init__(self) -> None:
        """A programmer's mistake raises here, and not halfway through a conversation."""
        for name in ("tools", *mistakes.SEAMS):
            object.__setattr__(self, name, mistakes.check_list(name, getattr(self, name)))
        mistakes.check_agent(self)
        object.__setattr__(self, "allowed", mistakes.select_tools(self.tools, self.definition))
        mistakes.check_hooks(self)
