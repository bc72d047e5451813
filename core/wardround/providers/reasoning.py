"""Some servers leave a model's reasoning in its text. It must never be scored as the answer."""

import re

from wardround.store.records.base import Reply

# Some chat templates open the tag themselves, so that the text holds only its end.
_THINKING = re.compile(r"\s*<think>(.*?)(?:</think>|\Z)|(.*?)^</think>", re.DOTALL | re.MULTILINE)


def set_reasoning_apart(reply: Reply) -> Reply:
    found = _THINKING.match(reply.text)
    if not found:
        return reply
    reasoning = reply.reasoning + (found[1] or found[2] or "").strip()
    return reply.model_copy(
        update={"text": reply.text[found.end() :].lstrip(), "reasoning": reasoning}
    )
