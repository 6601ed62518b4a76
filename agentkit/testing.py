"""A model that says what you tell it to, for tests and for staging one situation."""

from dataclasses import replace

from .messages import Reply
from .models import Model, ModelError, Request


def scripted(*replies: Reply | str) -> Model:
    """Return a model that gives these replies in order, whatever it is asked. Text is an answer.

    The script starts again when its first request comes again, so a cell can be run twice.
    It serves one conversation at a time.
    """
    if not all(isinstance(reply, Reply | str) for reply in replies):
        raise TypeError('scripted takes replies: scripted(Reply(calls=[ToolCall(...)]), "Done.").')
    script = [Reply(text=reply) if isinstance(reply, str) else reply for reply in replies]
    first: object = None
    position = 0

    def model(request: Request) -> Reply:
        nonlocal first, position
        asked = (request.system, list(request.messages), request.attempt)
        if first is None or asked == first:
            first, position = asked, 0
        if position == len(script):
            raise ModelError(f"The script has run out: add reply {position + 1} to scripted(...).")
        position += 1
        return replace(script[position - 1], origin="scripted")

    return model
