#include "generate/reasoning.h"

#include "model/model.h"

static size_t leading_line_breaks(tri_span text) {
    size_t count = 0;
    while (count < text.size && text.data[count] == '\n') count++;
    return count;
}

// An earlier message may quote a tag, so the search goes back only to the special token that
// begins the last turn.
static void follow_prompt(tri_reasoning *reasoning, const tritium_tokenizer *tokenizer,
                          const tritium_token *prompt, size_t count) {
    reasoning->phase = TRI_MAY_THINK;
    bool blank = true;
    for (size_t i = count; i-- > 0;) {
        if (prompt[i] == reasoning->open || prompt[i] == reasoning->close) {
            reasoning->phase = prompt[i] == reasoning->open ? TRI_THINKING : TRI_ANSWERING;
            reasoning->after_tag = blank;
            return;
        }
        if (tri_token_type_of(tokenizer, prompt[i]) == TRI_TOKEN_SPECIAL) return;
        const tri_span text = tri_token_text(tokenizer, prompt[i]);
        blank &= leading_line_breaks(text) == text.size;
    }
}

tri_reasoning tri_reasoning_start(const tritium_model *model, bool split,
                                  const tritium_token *prompt, size_t count) {
    tri_reasoning reasoning = {.phase = TRI_ANSWERING};
    if (split && tri_model_think_tags(model, &reasoning.open, &reasoning.close))
        follow_prompt(&reasoning, model->tokenizer, prompt, count);
    return reasoning;
}

// Releases the line breaks held so far if other text follows them, and holds those that end `text`.
static void hold_line_breaks(tri_reasoning *reasoning, tri_reply_part *part) {
    const size_t size = part->text.size;
    while (part->text.size > 0 && part->text.data[part->text.size - 1] == '\n') part->text.size--;
    if (part->text.size > 0) {
        part->line_breaks = reasoning->held_line_breaks;
        reasoning->held_line_breaks = 0;
    }
    reasoning->held_line_breaks += size - part->text.size;
}

static tri_reply_part pass_tag(tri_reasoning *reasoning, tri_reply_phase next) {
    reasoning->phase = next;
    reasoning->after_tag = true;
    reasoning->held_line_breaks = 0;
    return (tri_reply_part){.in_reasoning = true};
}

tri_reply_part tri_reasoning_take(tri_reasoning *reasoning, tritium_token token, tri_span text,
                                  bool last) {
    reasoning->just_closed = reasoning->phase == TRI_THINKING && token == reasoning->close;
    if (reasoning->phase == TRI_MAY_THINK && token == reasoning->open)
        return pass_tag(reasoning, TRI_THINKING);
    if (reasoning->just_closed) return pass_tag(reasoning, TRI_ANSWERING);

    const size_t breaks = leading_line_breaks(text);
    const bool blank = breaks == text.size;
    tri_reply_part part = {.in_reasoning = reasoning->phase == TRI_THINKING, .text = text};
    if (reasoning->after_tag && breaks > 0) part.text = tri_span_from(text, breaks);
    reasoning->after_tag &= blank;
    reasoning->tokens += part.in_reasoning;

    if (reasoning->phase == TRI_MAY_THINK && (!blank || last)) {
        reasoning->phase = TRI_ANSWERING;
        part.line_breaks = reasoning->held_line_breaks;
    }
    if (reasoning->phase != TRI_ANSWERING) hold_line_breaks(reasoning, &part);
    return part;
}
