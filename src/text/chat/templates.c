#include "text/chat/templates.h"

#include "text/tokenizer/blob.h"

static const tri_template TEMPLATES[] = {
    {
        .name = "bitnet",
        .before = {"System: ", "User: ", "Assistant: "},
        .after = {"<|eot_id|>", "<|eot_id|>", "<|eot_id|>"},
        .end_of_turn = "<|eot_id|>",
        .trims = true,
        .jinja =
            "{% set loop_messages = messages %}{% for message in loop_messages %}"
            "{% set content = message['role'] | capitalize + ': '+ message['content'] | trim + "
            "'<|eot_id|>' %}{{ content }}{% endfor %}"
            "{% if add_generation_prompt %}{{ 'Assistant: ' }}{% endif %}",
    },
    {
        .name = "llama3",
        .before = {"<|start_header_id|>system<|end_header_id|>\n\n",
                   "<|start_header_id|>user<|end_header_id|>\n\n",
                   "<|start_header_id|>assistant<|end_header_id|>\n\n"},
        .after = {"<|eot_id|>", "<|eot_id|>", "<|eot_id|>"},
        .end_of_turn = "<|eot_id|>",
        .trims = true,
        .writes_bos = true,
        .mark = "<|start_header_id|>",
        .fingerprints = {0xA2904A5FFD04E55FU, 0x3BD04301902A81CFU},
        .jinja = "{{ bos_token }}{% for m in messages %}{{ '<|start_header_id|>' + m.role + "
                 "'<|end_header_id|>\\n\\n' + m.content | trim + '<|eot_id|>' }}{% endfor %}"
                 "{% if add_generation_prompt %}"
                 "{{ '<|start_header_id|>assistant<|end_header_id|>\\n\\n' }}{% endif %}",
    },
    {
        .name = "chatml",
        .before = {"<|im_start|>system\n", "<|im_start|>user\n", "<|im_start|>assistant\n"},
        .after = {"<|im_end|>\n", "<|im_end|>\n", "<|im_end|>\n"},
        .end_of_turn = "<|im_end|>",
        .mark = "<|im_start|>",
        .fingerprints = {0x145A2FA7ECEF8FEAU, 0xDAE94382D30D2B48U},
        .jinja = "{% for m in messages %}"
                 "{{ '<|im_start|>' + m.role + '\\n' + m.content + '<|im_end|>\\n' }}{% endfor %}"
                 "{% if add_generation_prompt %}{{ '<|im_start|>assistant\\n' }}{% endif %}",
    },
    {
        .name = "falcon3",
        .before = {"<|system|>\n", "<|user|>\n", "<|assistant|>\n"},
        .after = {"\n", "\n", "<|endoftext|>\n"},
        .after_last_reply = "<|endoftext|>",
        .end_of_turn = "<|endoftext|>",
        .stray_end = ">>UNUSED_1<<", // reported of Falcon3-1.58bit, whose files do not declare it
        .mark = "<|assistant|>",
        .fingerprints = {0xF43F5435907F052FU},
        .jinja = "{% for m in messages %}{{ '<|' + m.role + '|>\\n' + m.content }}"
                 "{% if m.role == 'assistant' %}{{ '<|endoftext|>' }}{% endif %}"
                 "{% if m.role != 'assistant' or not loop.last %}{{ '\\n' }}{% endif %}{% endfor %}"
                 "{% if add_generation_prompt %}{{ '<|assistant|>\\n' }}{% endif %}",
    },
};

_Static_assert(2 * TRI_COUNT(TEMPLATES) <= TRI_MAX_REPLY_ENDS,
               "each template may bring two stop tokens");

const tri_template *tri_template_at(size_t index) {
    return index < TRI_COUNT(TEMPLATES) ? &TEMPLATES[index] : NULL;
}
