#include "text/chat/templates.h"

#include "text/tokenizer/blob.h"

static const tri_template TEMPLATES[] = {
    {
        .name = "bitnet",
        .end_of_turn = "<|eot_id|>",
        .jinja =
            "{% set loop_messages = messages %}{% for message in loop_messages %}"
            "{% set content = message['role'] | capitalize + ': '+ message['content'] | trim + "
            "'<|eot_id|>' %}{{ content }}{% endfor %}"
            "{% if add_generation_prompt %}{{ 'Assistant: ' }}{% endif %}",
    },
    {
        .name = "llama3",
        .end_of_turn = "<|eot_id|>",
        .fingerprints = {0xA2904A5FFD04E55FU, 0x3BD04301902A81CFU},
        .jinja = "{{ bos_token }}{% for m in messages %}{{ '<|start_header_id|>' + m.role + "
                 "'<|end_header_id|>\\n\\n' + m.content | trim + '<|eot_id|>' }}{% endfor %}"
                 "{% if add_generation_prompt %}"
                 "{{ '<|start_header_id|>assistant<|end_header_id|>\\n\\n' }}{% endif %}",
    },
    {
        .name = "chatml",
        .end_of_turn = "<|im_end|>",
        .fingerprints = {0x145A2FA7ECEF8FEAU, 0xDAE94382D30D2B48U},
        .jinja = "{% for m in messages %}"
                 "{{ '<|im_start|>' + m.role + '\\n' + m.content + '<|im_end|>\\n' }}{% endfor %}"
                 "{% if add_generation_prompt %}{{ '<|im_start|>assistant\\n' }}{% endif %}",
    },
    {
        .name = "falcon3",
        .end_of_turn = "<|endoftext|>",
        .other_end = ">>UNUSED_1<<", // reported of Falcon3-1.58bit, whose files do not declare it
        .fingerprints = {0xF43F5435907F052FU},
        .jinja = "{% for m in messages %}{{ '<|' + m.role + '|>\\n' + m.content }}"
                 "{% if m.role == 'assistant' %}{{ '<|endoftext|>' }}{% endif %}"
                 "{% if m.role != 'assistant' or not loop.last %}{{ '\\n' }}{% endif %}{% endfor %}"
                 "{% if add_generation_prompt %}{{ '<|assistant|>\\n' }}{% endif %}",
    },
};

_Static_assert(2 * TRI_COUNT(TEMPLATES) < TRI_MAX_REPLY_ENDS,
               "each template may bring two stop tokens, and the model's own brings one");

const tri_template *tri_template_at(size_t index) {
    return index < TRI_COUNT(TEMPLATES) ? &TEMPLATES[index] : NULL;
}

const tri_template *tri_template_named(const char *name) {
    for (size_t i = 0; i < TRI_COUNT(TEMPLATES); i++)
        if (strcmp(TEMPLATES[i].name, name) == 0) return &TEMPLATES[i];
    return NULL;
}

const tri_template *tri_template_like(tri_span jinja) {
    const uint64_t fingerprint = tri_jinja_fingerprint(jinja);
    for (const tri_template *known = TEMPLATES; known < TEMPLATES + TRI_COUNT(TEMPLATES); known++) {
        if (fingerprint == tri_jinja_fingerprint(tri_span_of(known->jinja))) return known;
        for (size_t i = 0; i < TRI_MAX_FINGERPRINTS && known->fingerprints[i]; i++)
            if (fingerprint == known->fingerprints[i]) return known;
    }
    return NULL;
}
