"""Finding the JSON in a model's answer."""

import re

from pydantic_core import from_json

# Only the end is sought, since some chat templates write the opening tag for the model.
END_OF_THINKING = re.compile(r"</(?:think|thinking|thought|reasoning)>|\[/THINK\]", re.I)
FENCED = re.compile(r"(`{3,}+|~{3,}+)[ \t]*+\w*+(.*)\1", re.S)


def json_in(text: str) -> str:
    """The object or array that stands alone, or alone in a code fence, after any thinking, or "".

    JSON within a sentence may be an example or a guess, so it is no answer.
    """
    ends = [found.end() for found in END_OF_THINKING.finditer(text)]
    for start in [0, *ends[:20]]:  # the answer may itself quote such a tag
        answer = text[start:].strip()
        answer = fenced[2] if (fenced := FENCED.fullmatch(answer)) else answer
        try:
            if isinstance(from_json(answer, allow_inf_nan=False), dict | list):
                return answer
        except ValueError:
            continue
    return ""
