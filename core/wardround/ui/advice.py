"""An error's advice, reworded for someone who has the app and no terminal.

Messages are written once, for the command line, and a run's journal keeps them as text.
"""

import re

_VARIABLE = r"[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+"
_REWORDINGS = (
    (r"\s*\((?:raise |use |add )?--[^)]*\)", ""),
    (
        rf"needs (?:a|an API) key; set {_VARIABLE} \(to any word,",
        "needs an API key; type it in (any word will do",
    ),
    (
        r"needs \w+, which is not set; set that environment variable",
        "needs its API key; type it in",
    ),
    (r"\b(?:OPENAI_BASE_URL|ANTHROPIC_BASE_URL|OLLAMA_HOST)\b", "its address"),
    (r"`url` in its model file", "its address"),
    (rf"(?:(?<=; check )|(?<=address and )){_VARIABLE}(?: and {_VARIABLE})*(?=\.)", "the API key"),
    (r"`key` in its model file", "its API key"),
    (r"`url` under \[oauth\]", "the address of its token service"),
    (
        r"name its authority's file as `ca_bundle` in a model file",
        "upload its authority's certificate on the Models page",
    ),
    (r"`reply` in the model file of", "the reply's path on the Models page for"),
    (r"in the `body` of its model file", "in its request, on the Models page"),
    (r"in the model file of", "on the Models page for"),
    (r" with `resume --model FILE`", ""),
    (r"raise --timeout", "allow more seconds for a call"),
    (r"resume it with a higher --max-cost", "resume it with a higher cap"),
    (r"resume with --no-max-cost to go on without one", "tick “No cap” to go on without one"),
    (r"a larger --context", "a larger context"),
    (r"raise --max-tokens", "allow more tokens in a reply"),
    (r"add --send-data", "tick “My data agreement allows that”"),
    (r"add --judge MODEL, or --no-judge to", "choose a judge, or choose to"),
    (r" with --judge", ""),
    (r"Add --trust-pickle", "Tick “I trust this pickle”"),
    (r"; `wardround runs` lists [^.]*", ""),
    (
        r"(?<![\w`-])--([a-z]+(?:-[a-z]+)*)(?: [A-Z]{1,7}\b)?",
        lambda flag: f"“{flag[1].replace('-', ' ')}”",
    ),
)


def for_app(message: str) -> str:
    for pattern, wording in _REWORDINGS:
        message = re.sub(pattern, wording, message)
    return message
