"""The tiny model, dressed up as one that reasons. It was not trained to, and only rambles."""

import json

from support.checkpoints import copy_model
from support.program import DATA, run

OPEN, CLOSE = 2045, 2046
THINKING = {"temperature": 0.9, "top_p": 0.95, "presence_penalty": 1.0}
NOT_THINKING = {"temperature": 0.5, "top_p": 0.8, "presence_penalty": 1.5}

TEMPLATE = """\
{%- if reasoning_effort is defined %}
    {%- if reasoning_effort not in ('low', 'medium') %}
        {{- raise_exception('The effort must be low or medium.') }}
    {%- endif %}
    {{- 'Effort: ' + reasoning_effort + '\\n' }}
{%- endif %}
{%- for message in messages %}
    {{- message.role | capitalize + ': ' }}
    {%- if message.reasoning_content %}
        {{- '<think>\\n' + message.reasoning_content + '\\n</think>\\n\\n' }}
    {%- endif %}
    {{- message.content + '<|eot_id|>' }}
{%- endfor %}
{{- 'Assistant: <think>\\n' }}
{%- if enable_thinking is defined and not enable_thinking %}
    {{- '\\n</think>\\n\\n' }}
{%- endif %}"""


def edit_json(path, change):
    value = json.loads(path.read_text())
    change(value)
    path.write_text(json.dumps(value))


def rename_tokens(tokenizer):
    names = {OPEN: "<think>", CLOSE: "</think>"}
    for token in tokenizer["added_tokens"]:
        if token["id"] in names:
            token.update(content=names[token["id"]], special=False)


def make_thinker(folder):
    source = copy_model(DATA / "tiny/packed", folder / "source")
    sampling = THINKING | {"presence_window": 8, "without_thinking": NOT_THINKING}
    edit_json(source / "tokenizer.json", rename_tokens)
    edit_json(source / "tokenizer_config.json", lambda c: c.update(chat_template=TEMPLATE))
    edit_json(source / "generation_config.json", lambda c: c.update(sampling))
    run("convert", source, "-o", folder / "thinker.trit")
    return folder / "thinker.trit"
