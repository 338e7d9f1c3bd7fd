// Text becomes a list of pieces. Each of the tokenizer's stages turns one list into the next, and
// BPE encodes what is left.
#include "text/tokenizer/encode.h"

#include "text/utf8.h"

// With every stage's growth, offsets stay far below 4 GiB.
enum { MAX_TEXT_BYTES = 1 << 28, MAX_WORKING_BYTES = INT32_MAX };

// Stages that split and prepend in turn could grow a short text exponentially.
enum { MAX_GROWTH = 64, FREE_GROWTH_BYTES = 1 << 16 };

typedef struct piece {
    uint32_t start, size; // in the encoder's `text`
    tritium_token token;  // once it is known
    bool done;            // later stages leave it alone
    bool spelled;
    bool first; // it begins the whole text
} piece;

typedef struct encoder {
    const tritium_tokenizer *tokenizer;
    const tri_encoding *encoding;
    tritium_error *error;
    tri_buffer text;    // the input, then every rewritten piece
    tri_buffer scratch; // one piece being rewritten
    tri_buffer pieces;
    tri_matcher *matcher;
    const tri_text_stage *stage;
    const tri_pattern *pattern;
} encoder;

// Appends what becomes of one piece to `pieces`.
typedef tritium_status stage_fn(encoder *e, piece whole);

static tri_span text_of(const encoder *e, piece part) {
    return (tri_span){e->text.data + part.start, part.size};
}

static piece part_of(piece whole, size_t start, size_t end) {
    whole.start += (uint32_t)start;
    whole.size = (uint32_t)(end - start);
    whole.first = whole.first && start == 0;
    return whole;
}

static void keep(encoder *e, piece part) {
    if (part.size > 0) tri_buffer_append(&e->pieces, &part, sizeof part);
}

// Keeps the piece with the text that is in `scratch`.
static tritium_status keep_rewritten(encoder *e, piece part) {
    const uint64_t grown = (uint64_t)e->text.size + e->scratch.size;
    if (grown > MAX_WORKING_BYTES ||
        grown > FREE_GROWTH_BYTES + (uint64_t)MAX_GROWTH * e->encoding->text.size)
        return TRI_FAIL(e->error, TRITIUM_UNSUPPORTED,
                        "this tokenizer's stages grow the text over %d times, or past 2 GiB",
                        MAX_GROWTH);
    part.start = (uint32_t)e->text.size;
    part.size = (uint32_t)e->scratch.size;
    tri_buffer_append(&e->text, e->scratch.data, e->scratch.size);
    if (e->text.failed || e->scratch.failed) return TRI_NO_MEMORY(e->error, "encoding the text");
    tri_buffer_truncate(&e->scratch, 0);
    keep(e, part);
    return TRITIUM_OK;
}

// ---- Special and added tokens ----

// How many bytes from `at` may belong to a special token's name. `*next` is a cursor into the plain
// ranges.
static size_t special_room(const tri_encoding *encoding, size_t at, size_t *next) {
    if (!encoding->special) return 0;
    while (*next < encoding->plain_count && encoding->plain[*next].end <= at) ++*next;
    if (*next == encoding->plain_count) return SIZE_MAX;
    return encoding->plain[*next].start > at ? encoding->plain[*next].start - at : 0;
}

static void cut(encoder *e, piece whole, tri_added_search search, const tri_encoding *encoding) {
    const tri_span text = text_of(e, whole);
    size_t kept = 0, range = 0;
    for (size_t at = 0; at < text.size;) {
        search.special_within = special_room(encoding, at, &range);
        const tri_added_token *added = tri_added_longest(&search, tri_span_from(text, at));
        if (!added) {
            at++;
            continue;
        }
        size_t start = at, end = at + added->name_size;
        if ((added->flags & TRI_SINGLE_WORD) && tri_added_is_inside_word(text, start, end)) {
            at = end;
            continue;
        }
        if (added->flags & TRI_LSTRIP)
            start -= tri_utf8_trailing((tri_span){text.data + kept, at - kept}, tri_is_white_space);
        if (added->flags & TRI_RSTRIP)
            end += tri_utf8_leading(tri_span_from(text, end), tri_is_white_space);
        keep(e, part_of(whole, kept, start));
        keep(e, (piece){.size = 1, .token = (tritium_token)added->token, .done = true});
        at = kept = end;
    }
    keep(e, part_of(whole, kept, text.size));
}

// Plain ranges are offsets into the input, so when there are any, all special tokens are cut here,
// before a normaliser can change a length.
static tritium_status cut_added(encoder *e, piece whole) {
    const tri_added_search search = {e->tokenizer, TRI_BLOB_ADDED,
                                     .normalised_special = e->encoding->plain_count > 0};
    cut(e, whole, search, e->encoding);
    return TRITIUM_OK;
}

static tritium_status cut_normalised(encoder *e, piece whole) {
    const tri_added_search search = {e->tokenizer, TRI_BLOB_NORMALISED, .normalised = true};
    const tri_encoding rules = {.special = e->encoding->special && e->encoding->plain_count == 0};
    cut(e, whole, search, &rules);
    return TRITIUM_OK;
}

// ---- Splitting ----

typedef struct splitter {
    piece whole;
    size_t start, end; // the part being gathered
    bool matched;      // whether its last span is a delimiter
} splitter;

static bool joins(tri_split_rule rule, bool previous, bool next) {
    switch (rule) {
    case TRI_SPLIT_CONTIGUOUS: return previous == next;
    case TRI_SPLIT_WITH_PREVIOUS: return next && !previous;
    case TRI_SPLIT_WITH_NEXT: return previous && !next;
    default: return false;
    }
}

static void flush(encoder *e, splitter *s) {
    if (e->stage->rule != TRI_SPLIT_REMOVED || !s->matched)
        keep(e, part_of(s->whole, s->start, s->end));
    s->start = s->end;
}

static void add_span(encoder *e, splitter *s, size_t end, bool matched) {
    matched = matched != (e->stage->invert != 0);
    if (!joins((tri_split_rule)e->stage->rule, s->matched, matched)) flush(e, s);
    s->end = end;
    s->matched = matched;
}

static tritium_status split_valid(encoder *e, piece whole) {
    const tri_span text = text_of(e, whole);
    splitter s = {.whole = whole};
    for (size_t from = 0; from < text.size;) {
        tri_match match;
        TRI_TRY(tri_pattern_find(e->pattern, e->matcher, text, from, &match, e->error));
        if (match.start == text.size) break;
        const bool empty = match.end == match.start, gap = match.start > s.end;
        if (gap) add_span(e, &s, match.start, false);
        if (gap || !empty) add_span(e, &s, match.end, true);
        from = match.end + (empty ? tri_utf8_read(tri_span_from(text, match.end)).size : 0);
    }
    if (s.end < text.size) add_span(e, &s, text.size, false);
    flush(e, &s);
    return TRITIUM_OK;
}

// Gives `apply` the runs that are UTF-8. Each other run becomes a piece that is done.
static tritium_status for_valid_runs(encoder *e, piece whole, stage_fn *apply) {
    for (size_t at = 0; at < whole.size;) {
        const size_t valid_end = at + tri_utf8_run(tri_span_from(text_of(e, whole), at), true);
        if (valid_end > at) TRI_TRY(apply(e, part_of(whole, at, valid_end)));
        at = valid_end + tri_utf8_run(tri_span_from(text_of(e, whole), valid_end), false);
        piece invalid = part_of(whole, valid_end, at);
        invalid.done = true;
        keep(e, invalid);
    }
    return TRITIUM_OK;
}

static tritium_status split(encoder *e, piece whole) {
    return for_valid_runs(e, whole, split_valid);
}

// ---- Rewriting ----

static tritium_status prepend(encoder *e, piece whole) {
    const tri_span prefix = tri_span_of(e->stage->text), text = text_of(e, whole);
    const bool wanted = e->stage->rule == TRI_PREPEND_ALWAYS ||
                        (!tri_span_starts_with(text, prefix) &&
                         (e->stage->rule == TRI_PREPEND_IF_ABSENT || whole.first));
    if (wanted) tri_buffer_append(&e->scratch, prefix.data, prefix.size);
    tri_buffer_append(&e->scratch, text.data, text.size);
    return keep_rewritten(e, whole);
}

static tritium_status normalise(encoder *e, piece whole) {
    tri_append_normal_form(&e->scratch, text_of(e, whole), (tri_normal_form)e->stage->rule);
    return keep_rewritten(e, whole);
}

static tritium_status spell_whole(encoder *e, piece whole) {
    tri_spell(&e->scratch, text_of(e, whole), tri_is_sentencepiece(e->tokenizer));
    whole.spelled = true;
    return keep_rewritten(e, whole);
}

static tritium_status spell(encoder *e, piece whole) {
    return tri_is_sentencepiece(e->tokenizer) ? spell_whole(e, whole)
                                              : for_valid_runs(e, whole, spell_whole);
}

// ---- The pipeline ----

static tritium_status run_stage(encoder *e, stage_fn *apply) {
    tri_buffer before = e->pieces;
    e->pieces = (tri_buffer){.failed = before.failed};
    const piece *pieces = (const void *)before.data;
    tritium_status status = TRITIUM_OK;
    for (size_t i = 0; status == TRITIUM_OK && i < before.size / sizeof *pieces; i++) {
        if (pieces[i].done)
            keep(e, pieces[i]);
        else
            status = apply(e, pieces[i]);
    }
    tri_buffer_free(&before);
    return status;
}

static tritium_status run_stages(encoder *e) {
    static stage_fn *const STAGES[TRI_TEXT_STAGE_KINDS] = {[TRI_TEXT_STAGE_PREPEND] = prepend,
                                                           [TRI_TEXT_STAGE_SPELL] = spell,
                                                           [TRI_TEXT_STAGE_CUT] = cut_normalised,
                                                           [TRI_TEXT_STAGE_SPLIT] = split,
                                                           [TRI_TEXT_STAGE_NORMALISE] = normalise};
    tri_buffer_append(&e->text, e->encoding->text.data, e->encoding->text.size);
    if (e->text.failed || !e->matcher) return TRI_NO_MEMORY(e->error, "encoding the text");
    keep(e, (piece){.size = (uint32_t)e->text.size, .token = TRI_NO_TOKEN, .first = true});
    TRI_TRY(run_stage(e, cut_added));
    for (size_t i = 0; i < TRI_SECTION_COUNT(e->tokenizer, TRI_BLOB_STAGES, tri_text_stage); i++) {
        e->stage = &TRI_SECTION(e->tokenizer, TRI_BLOB_STAGES, tri_text_stage)[i];
        e->pattern = e->tokenizer->patterns[i];
        TRI_TRY(run_stage(e, STAGES[e->stage->kind]));
    }
    return e->pieces.failed ? TRI_NO_MEMORY(e->error, "encoding the text") : TRITIUM_OK;
}

static tritium_status merge_pieces(encoder *e, tri_bpe *bpe, tri_buffer *tokens) {
    const piece *pieces = (const void *)e->pieces.data;
    for (size_t i = 0; i < e->pieces.size / sizeof *pieces; i++) {
        if (pieces[i].token != TRI_NO_TOKEN) {
            tri_buffer_append(tokens, &pieces[i].token, sizeof(tritium_token));
            continue;
        }
        tri_span bytes = text_of(e, pieces[i]);
        if (pieces[i].spelled) {
            tri_buffer_truncate(&e->scratch, 0);
            tri_unspell(&e->scratch, bytes, tri_is_sentencepiece(e->tokenizer));
            if (e->scratch.failed) return TRI_NO_MEMORY(e->error, "encoding the text");
            bytes = tri_buffer_span(&e->scratch);
        }
        TRI_TRY(tri_bpe_encode(bpe, e->tokenizer, bytes, tokens, e->error));
    }
    return TRITIUM_OK;
}

tritium_status tri_encode(const tritium_tokenizer *tokenizer, const tri_encoding *encoding,
                          tritium_token **tokens, size_t *count, tritium_error *error) {
    *tokens = NULL;
    *count = 0;
    if (encoding->text.size > MAX_TEXT_BYTES)
        return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT,
                        "the text has %zu bytes, and at most %d can be encoded at once",
                        encoding->text.size, MAX_TEXT_BYTES);
    encoder e = {tokenizer, encoding, error, .matcher = tri_matcher_create()};
    tri_bpe bpe = {0};
    tri_buffer out = {0};
    if (encoding->bos) tri_buffer_append(&out, &tokenizer->header->bos, sizeof(tritium_token));
    tritium_status status = run_stages(&e);
    if (status == TRITIUM_OK) status = merge_pieces(&e, &bpe, &out);
    if (status == TRITIUM_OK) {
        const size_t size = out.size;
        *tokens = tri_buffer_take(&out);
        if (*tokens)
            *count = size / sizeof **tokens;
        else
            status = TRI_NO_MEMORY(error, "the tokens");
    }
    tri_buffer_free(&out);
    tri_bpe_free(&bpe);
    tri_buffer_free(&e.text);
    tri_buffer_free(&e.scratch);
    tri_buffer_free(&e.pieces);
    tri_matcher_free(e.matcher);
    return status;
}

tritium_status tritium_tokenize(const tritium_tokenizer *tokenizer, const char *text, size_t length,
                                unsigned flags, tritium_token **tokens, size_t *count,
                                tritium_error *error) {
    if (!tokenizer || (!text && length) || !tokens || !count)
        return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT, "tritium_tokenize was given NULL");
    *tokens = NULL;
    *count = 0;
    TRI_TRY(tri_check_text_flags(flags, error));
    const tri_encoding encoding = {.text = {text, length},
                                   .bos = (flags & TRITIUM_ADD_BOS) &&
                                          tri_tokenizer_adds_bos(tokenizer),
                                   .special = flags & TRITIUM_SPECIAL};
    return tri_encode(tokenizer, &encoding, tokens, count, error);
}
