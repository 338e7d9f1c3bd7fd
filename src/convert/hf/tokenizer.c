// A folder's tokenizer.
#include "base/string.h"
#include "convert/hf/folder.h"
#include "os/text.h"

enum { MAX_FILE = 256 << 20 };

#define FIELD(name) offsetof(tri_tokenizer_files, name)

static const struct {
    const char *name;
    size_t field;
    bool slow; // of transformers' "slow" tokenizers; read only without tokenizer.json
} FILES[] = {{"tokenizer.json", FIELD(tokenizer_json), false},
             {"tokenizer_config.json", FIELD(config_json), false},
             {"added_tokens.json", FIELD(added_tokens), false},
             {"special_tokens_map.json", FIELD(special_tokens_map), false},
             {"chat_template.jinja", FIELD(chat_template), false},
             {"additional_chat_templates/tool_use.jinja", FIELD(tool_template), false},
             {"chat_template.json", FIELD(chat_template_json), false},
             {"tokenizer.model", FIELD(tokenizer_model), true},
             {"vocab.json", FIELD(vocab_json), true},
             {"merges.txt", FIELD(merges_txt), true}};

typedef struct tokenizer_reader {
    tri_inputs *inputs;
    const char *folder;
    tri_tokenizer_files files;
    tri_buffer texts[TRI_COUNT(FILES)];
} tokenizer_reader;

static tritium_status read_files(tokenizer_reader *r, bool slow, tritium_error *error) {
    for (size_t i = 0; i < TRI_COUNT(FILES); i++) {
        if (FILES[i].slow != slow) continue;
        TRI_TRY(
            tri_hf_read_file(r->inputs, r->folder, FILES[i].name, MAX_FILE, &r->texts[i], error));
        // The JSON parser skips a byte order mark itself. In a template it would begin every
        // prompt.
        if (tri_ends_with(FILES[i].name, ".jinja") || tri_ends_with(FILES[i].name, ".txt"))
            TRI_TRY(tri_decode_text(&r->texts[i], FILES[i].name, error));
        *(tri_span *)(void *)((char *)&r->files + FILES[i].field) =
            (tri_span){r->texts[i].data, r->texts[i].size};
    }
    return TRITIUM_OK;
}

static tritium_status compile_slow(tokenizer_reader *r, tri_buffer *blob, tritium_error *error) {
    TRI_TRY(read_files(r, true, error));
    if (r->files.tokenizer_model.data || (r->files.vocab_json.data && r->files.merges_txt.data))
        return tri_tokenizer_compile_json(&r->files, blob, error);
    return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                    "nor a tokenizer.model, nor vocab.json and merges.txt");
}

// The model is of use without a tokenizer, so a slow tokenizer that cannot be read gets only a
// notice.
static tritium_status compile(tokenizer_reader *r, const tri_job *job, tri_buffer *blob,
                              tritium_error *error) {
    TRI_TRY(read_files(r, false, error));
    if (r->files.tokenizer_json.data) return tri_tokenizer_compile_json(&r->files, blob, error);
    tritium_error cause;
    const tritium_status status = compile_slow(r, blob, &cause);
    if (status == TRITIUM_OK) return TRITIUM_OK;
    if (status == TRITIUM_OUT_OF_MEMORY) return TRI_NO_MEMORY(error, "the tokenizer");
    tri_job_notice(job,
                   "%s has no tokenizer.json (%s), so the model will take token ids only, unless "
                   "it is given a tokenizer",
                   r->folder, cause.message);
    return TRITIUM_OK;
}

static tritium_status notice_tokens_without_rows(const tri_job *job,
                                                 const tri_checkpoint *checkpoint,
                                                 tritium_error *error) {
    tritium_tokenizer *tokenizer;
    TRI_TRY(tri_tokenizer_view(checkpoint->tokenizer.data, checkpoint->tokenizer.size, &tokenizer,
                               error));
    const size_t rows = checkpoint->config.vocab, count = tri_tokenizer_size(tokenizer);
    tri_span first;
    first.data = tritium_token_bytes(tokenizer, (tritium_token)rows, &first.size);
    if (count > rows && tri_tokenizer_trained_size(tokenizer) <= rows)
        tri_job_notice(job,
                       "the embedding has no row for the added token \"%.*s\" (%zu)%s; a prompt "
                       "that uses such a token is refused",
                       TRI_SPAN_SHOWN(first), rows,
                       count > rows + 1 ? ", nor for those after it" : "");
    tritium_tokenizer_close(tokenizer);
    return TRITIUM_OK;
}

tritium_status tri_hf_read_tokenizer(const char *folder, const tri_job *job,
                                     tri_checkpoint *checkpoint, tritium_error *error) {
    tokenizer_reader r = {.inputs = &checkpoint->inputs,
                          .folder = folder,
                          .files = {.bos = checkpoint->defaults.bos,
                                    .eos = checkpoint->defaults.eos,
                                    .embeds = checkpoint->embeds,
                                    .notice = job->options.notice,
                                    .context = job->options.context}};
    const tritium_status status = compile(&r, job, &checkpoint->tokenizer, error);
    for (size_t i = 0; i < TRI_COUNT(FILES); i++) tri_buffer_free(&r.texts[i]);
    if (status != TRITIUM_OK || checkpoint->tokenizer.size == 0) return status;
    return notice_tokens_without_rows(job, checkpoint, error);
}
