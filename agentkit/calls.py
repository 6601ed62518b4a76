"""The way of one tool call: it is allowed, validated, judged, run and recorded, in that order.

Whatever happens on the way, each call gets exactly one result. A call that may not run gets a
*refusal*: an error result that tells the model why. The loop then goes on, so the model can try
something else.

A call that needs a person's approval gets no result yet. The run ends as "paused", and
`agent.resume(run, approve=...)` later sends that call the same way again, with their decision.
"""

import time
from copy import deepcopy
from dataclasses import replace
from inspect import isawaitable, isgenerator

from ._support import repetition
from ._support.agent_protocol import AgentLike
from ._support.approved_arguments import with_approved_arguments
from ._support.async_tools import await_result
from ._support.errors import INTERRUPTS, exception_result
from ._support.parallel_calls import group_parallel_calls
from ._support.result_text import read_generator
from ._support.runtime import emit, span
from ._support.subagents import is_task, run_subagent, tool_for
from ._support.timeouts import has_timeout, run_with_timeouts, unknown_outcome
from ._support.validation_errors import BadArguments
from .context import READER, excerpt
from .events import Answered, Judged, Screened
from .hooks import Ask, Deny, run_after_hooks, run_before_hooks
from .messages import ToolCall, ToolResult, new_id, refusal
from .run import Decision, Pause, Run
from .tools import Tool, ToolError, ValidCall, as_result
from .untrusted import guards_of, mark_untrusted


def run_calls(agent: AgentLike, run: Run) -> None:
    """Give each call of the latest reply its result, in order, or pause at the first question."""
    calls = repetition.limit_identical_calls(agent, run)  # all that wait, up to a tenth repeat
    for group in group_parallel_calls(agent, calls):
        if has_timeout(agent, group):
            # Read-only tools, and those with `timeout=`, take the three stages of `run_call` too.
            # They run in the background, so that we can stop waiting for one.
            pause = run_with_timeouts(agent, run, group, check_call, execute_tool, finish_call)
        else:  # a plain tool is always alone in its group
            pause = run_call(agent, run, group[0])
        if pause:
            run.pause, run.decision = pause, None
            return run.end("paused", pause.reason)

    if reason := repetition.why_stuck(agent, run):
        for call in run.unanswered:
            record_result(run, refusal(call, f"Not run. {reason}"))
        run.end("stuck", reason)


def run_call(agent: AgentLike, run: Run, call: ToolCall) -> Pause | None:
    """Take one call from the model's request to its result, or to a question for a person."""
    checked = check_call(agent, run, call)
    if isinstance(checked, Pause):
        return checked
    if isinstance(checked, ToolResult):  # a refusal
        finish_call(agent, run, None, checked, 0.0)
        return None

    run.mark_started(checked.call)  # after a crash, nobody may think that it never ran
    started = time.monotonic()
    outcome = execute_tool(agent, run, checked)
    if isinstance(outcome, Pause):  # only a subagent can come back with a question
        return outcome
    finish_call(agent, run, checked.tool, outcome, time.monotonic() - started)
    return None


def check_call(agent: AgentLike, run: Run, call: ToolCall) -> ValidCall | Pause | ToolResult:
    """May this call run? Return it with valid arguments, or a question, or a refusal."""
    decision = run.decision_on(call)  # None, unless the run was paused at this call
    if decision:
        shown, message = decision.pause.call, decision.message
        emit(run, Judged(shown, "approved" if decision.approve else "declined", message))
        if not decision.approve:
            return refusal(shown, f"Denied by a person. {message}".strip())

    valid = validate_call(agent, run, call)
    if isinstance(valid, ToolResult):
        return valid
    if call.id in run.children:  # it started a subagent before a pause, and was judged then
        return valid
    if result := unknown_outcome(run, valid):  # only after a crash or a timeout
        return result
    if decision:  # use the values that the person saw, even if a default such as the time changed
        valid = with_approved_arguments(valid, decision)
    return judge_call(agent, run, valid, decision)


def validate_call(agent: AgentLike, run: Run, call: ToolCall) -> ValidCall | ToolResult:
    """Is the tool allowed, and do the arguments fit its schema? If not, tell the model why."""
    tool = tool_for(agent, call)  # looks the name up among the allowed tools
    if tool is None:
        names = ", ".join(agent.allowed) or "none"
        return refusal(call, f"There is no tool named {call.name!r}. Your tools: {names}.")
    try:
        checked, keywords = tool.validate(call, run)
    except (BadArguments, ToolError) as problem:  # both were written for the model
        return refusal(call, f"Invalid arguments for {call.name}: {problem}")
    except Exception as error:  # a fault in a validator that the tool's author wrote
        return exception_result(call, f"Checking the arguments of {call.name}", error, ran=False)
    return ValidCall(tool, checked, keywords, sent=call.args)


def judge_call(
    agent: AgentLike, run: Run, valid: ValidCall, decision: Decision | None
) -> ValidCall | Pause | ToolResult:
    """Put the call before the hooks. They judge an approved call again, and can still deny it."""
    call = valid.call
    hooks = [*guards_of(valid.tool), *agent.before_tool]  # the tool's own hooks, then the agent's
    verdict, hook = run_before_hooks(hooks, call, run)

    if isinstance(verdict, Deny):
        emit(run, Judged(call, "deny", verdict.reason, hook))
        return replace(refusal(call, f"Denied: {verdict.reason}"), exception=verdict.exception)

    # A hook that asked before the pause asks again now. The approval answers it, unless the
    # arguments or the preview, such as a file's diff, are no longer what the person saw.
    asked = decision.pause if decision else None
    is_approved = asked is not None and asked.call == call
    has_same_preview = asked and isinstance(verdict, Ask) and asked.preview == verdict.preview
    if isinstance(verdict, Ask) and not (is_approved and has_same_preview):
        emit(run, Judged(call, "ask", verdict.reason, hook, verdict.preview))
        return Pause(new_id("pause"), call, verdict.reason, verdict.preview, deepcopy(valid.sent))

    if not is_approved:  # `check_call` has already reported an approval
        emit(run, Judged(call, "allow"))
    return valid


def execute_tool(agent: AgentLike, run: Run, valid: ValidCall) -> ToolResult | Pause:
    """Call the tool's function. What it raises becomes a result that the model can act on."""
    if is_task(valid.tool):
        return run_subagent(agent, run, valid.call)
    try:
        with span(run, valid.call):  # for OpenTelemetry, if you use it
            value = valid.tool.function(**valid.keywords)  # here the tool runs
            if isawaitable(value):
                value = await_result(value)
            if isgenerator(value):
                value = read_generator(value, valid.tool.function, ToolError)
            return as_result(valid.call, value)
    except ToolError as error:  # its message was written for the model
        return ToolResult(valid.call, str(error), is_error=True)
    except INTERRUPTS:  # Ctrl-C stops the run, and not just the tool
        raise
    except BaseException as error:  # its message may hold a secret, so the model gets only its type
        return exception_result(valid.call, "The tool", error)


def finish_call(
    agent: AgentLike, run: Run, tool: Tool | None, result: ToolResult, seconds: float
) -> None:
    """Record a result. If a tool gave it, the after hooks see it first. A refusal has no tool."""
    events: list[Screened] = []
    if tool is not None:
        result = mark_untrusted(tool, result, run)  # for text that a stranger may have written
        result, events = run_after_hooks(agent.after_tool, result, run)
        result = mark_untrusted(tool, result, run)  # a hook can mark it too
    record_result(run, truncate(agent, result), seconds)
    for event in events:  # one for each hook that changed it
        emit(run, event)


def truncate(agent: AgentLike, result: ToolResult) -> ToolResult:
    """Cut a result that is too long, and tell the model that it was cut."""
    limit = agent.max_result_chars
    if len(result.content) <= limit:
        return result
    if READER in agent.allowed:  # with this tool, the model can read the rest
        return excerpt(result, limit)
    note = f"\n[Cut: these are the first {limit:,} of {len(result.content):,} characters.]"
    return replace(result, content=result.content[:limit] + note)


def record_result(run: Run, result: ToolResult, seconds: float = 0.0) -> None:
    """Add a result to the history, where the model reads it in the next request."""
    result = run.add_result(result)
    emit(run, Answered(result, seconds))
