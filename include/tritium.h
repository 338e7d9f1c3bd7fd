/* Tritium: a runtime for ternary language models.
 *
 *   model       a mapped .trit file; immutable, so any number of threads and engines may share it
 *   tokenizer   a vocabulary and a chat template; immutable too
 *   engine      threads, kernels and scratch memory for one model
 *   sequence    the tokens processed so far, with their KV cache and recurrent state
 *   generation  one reply being written onto a sequence
 *
 * An engine, with its sequences and generations, belongs to one thread at a time. Release handles
 * in the reverse of the order above; every release function accepts NULL.
 *
 * A function that can fail returns a status and, unless `error` is NULL, describes the cause there.
 * It refuses NULL for a required argument, and sets a handle that it could not create to NULL. The
 * other functions need valid arguments. The library never prints, exits or aborts. Paths and text
 * are UTF-8.
 *
 * A struct that begins with `size` may grow in later releases. Start it with TRITIUM_INIT, which
 * sets that field and zeroes the rest. tritium_piece, which only the library makes, may grow too.
 * Enums may gain values. Nothing here will be changed or removed.
 */
#ifndef TRITIUM_H
#define TRITIUM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#if defined(__GNUC__) && !defined(_WIN32)
#define TRITIUM_API __attribute__((visibility("default")))
#else
#define TRITIUM_API
#endif

#define TRITIUM_VERSION "0.1.0"

/* tritium_engine_options options = TRITIUM_INIT(tritium_engine_options); */
#ifdef __cplusplus
#define TRITIUM_INIT(type)           \
    ([] {                            \
        type zeroed_{};              \
        zeroed_.size = sizeof(type); \
        return zeroed_;              \
    }())
#else
#define TRITIUM_INIT(type) \
    { .size = sizeof(type) }
#endif

/* ---- Errors and memory ---------------------------------------------------------------------- */

typedef enum tritium_status {
    TRITIUM_OK = 0,
    TRITIUM_BAD_ARGUMENT = 1,
    TRITIUM_BAD_FILE = 2,    /* cut off, corrupt or inconsistent */
    TRITIUM_UNSUPPORTED = 3, /* well formed, but not something this build can do exactly */
    TRITIUM_IO_ERROR = 4,
    TRITIUM_OUT_OF_MEMORY = 5,
    TRITIUM_CONTEXT_FULL = 6,
    TRITIUM_OVERFLOW = 7, /* the model's activations left the range of their type */
    TRITIUM_CANCELLED = 8
} tritium_status;

typedef struct tritium_error {
    tritium_status status;
    char message[1020]; /* the cause and the way out */
} tritium_error;

/* The version of the library that is loaded, which may be newer than TRITIUM_VERSION. */
TRITIUM_API const char *tritium_version(void);

/* Releases an array or a string that the library handed over. */
TRITIUM_API void tritium_free(void *memory);

/* Reports long work: `done` of `total` units of `stage`. Return false to cancel it. */
typedef bool tritium_progress_fn(void *context, const char *stage, uint64_t done, uint64_t total);

/* ---- Text ----------------------------------------------------------------------------------- */

typedef int32_t tritium_token;
typedef struct tritium_tokenizer tritium_tokenizer; /* immutable; threads may share it */

enum {
    TRITIUM_ADD_BOS = 1, /* begin with the BOS token, if the tokenizer asks for one */
    TRITIUM_SPECIAL = 2  /* special tokens' names: recognised when encoding, shown when decoding */
};

/* Opens a tokenizer.json by itself. A model has its own: see tritium_model_tokenizer. */
TRITIUM_API tritium_status tritium_tokenizer_open(const char *path, tritium_tokenizer **tokenizer,
                                                  tritium_error *error);
TRITIUM_API void tritium_tokenizer_close(tritium_tokenizer *tokenizer);

/* Encodes any bytes. Release `*tokens` with tritium_free. */
TRITIUM_API tritium_status tritium_tokenize(const tritium_tokenizer *tokenizer, const char *text,
                                            size_t length, unsigned flags, tritium_token **tokens,
                                            size_t *count, tritium_error *error);

/* Gives back the exact bytes, which need not be valid UTF-8, followed by a NUL that `*length` does
 * not count. Release `*text` with tritium_free. */
TRITIUM_API tritium_status tritium_detokenize(const tritium_tokenizer *tokenizer,
                                              const tritium_token *tokens, size_t count,
                                              unsigned flags, char **text, size_t *length,
                                              tritium_error *error);

/* The bytes of one token, or the name of a special one; NULL for an unknown id. Not terminated. */
TRITIUM_API const char *tritium_token_bytes(const tritium_tokenizer *tokenizer, tritium_token token,
                                            size_t *length);

/* Turns the bytes of a text file, such as a chat template, into UTF-8. A byte order mark is
 * dropped, and UTF-16 after one is converted. UTF-16 without one is TRITIUM_BAD_FILE. Other bytes
 * stay as they are. A NUL follows, which `*length` does not count. Release `*text` with
 * tritium_free. */
TRITIUM_API tritium_status tritium_decode_text(const void *bytes, size_t size, char **text,
                                               size_t *length, tritium_error *error);

typedef struct tritium_message {
    const char *role; /* "system", "user" or "assistant" */
    const char *content;
    size_t content_length;
} tritium_message;

/* Encodes a conversation up to the start of the assistant's reply. `template_name` is NULL for the
 * model's own template. Special tokens' names inside a message stay plain text. Release `*tokens`
 * with tritium_free. */
TRITIUM_API tritium_status tritium_tokenize_chat(const tritium_tokenizer *tokenizer,
                                                 const char *template_name,
                                                 const tritium_message *messages,
                                                 size_t message_count, tritium_token **tokens,
                                                 size_t *count, tritium_error *error);

/* With neither a name nor a source, the model's own template is used. */
typedef struct tritium_chat_options {
    size_t size;
    const char *template_name;   /* a built-in one: "bitnet", "llama3", "chatml" or "falcon3" */
    const char *template_source; /* Jinja text */
    /* Refuse images, and the tools, kwargs and messages' fields that the template never reads. */
    bool strict;
    /* The prompt is for a generation with `tools`. The request's `tool_choice` then counts, earlier
     * calls' arguments may be JSON text, and a template without tools gets them in the prompt. */
    bool offer_tools;
    /* The request's `messages` are read as the server reads OpenAI's: text parts are joined, a
     * `name` goes before the text, "developer" is "system", and system messages are gathered at the
     * start if the template takes them nowhere else. Other roles and fields stay as they are. */
    bool openai_messages;
} tritium_chat_options;

/* The same for a whole request. It is a JSON object with `messages`, which may have any fields, and
 * perhaps `tools`, `documents`, `chat_template_kwargs` and `add_generation_prompt` (default true).
 * No text from it becomes a special token. A conversation that the template refuses is
 * TRITIUM_BAD_ARGUMENT, with the template's words. `options` may be NULL. */
TRITIUM_API tritium_status tritium_tokenize_chat_json(const tritium_tokenizer *tokenizer,
                                                      const char *request, size_t length,
                                                      const tritium_chat_options *options,
                                                      tritium_token **tokens, size_t *count,
                                                      tritium_error *error);

/* ---- Models --------------------------------------------------------------------------------- */

typedef struct tritium_model tritium_model;

typedef struct tritium_model_options {
    size_t size;
    const char *tokenizer_path; /* replaces the file's own; for version 1, NULL looks beside it */
    uint32_t threads;           /* for the check of the weights; 0 chooses */
    /* Where `check_all` records the large files that have passed, so as to read each only once. It
     * is made if need be. If it is NULL or cannot be written, the file is read at every open. */
    const char *checked_folder;
    bool check_all; /* every checksum too, which finds damage that leaves the weights valid */
    /* Reading a mapped file that has been cut short raises SIGBUS. This installs a handler, for the
     * life of the process, that turns it into an error. It passes every other SIGBUS on. */
    bool catch_sigbus;
} tritium_model_options;

typedef struct tritium_model_info {
    size_t size;
    const char *family; /* lives as long as the model */
    uint32_t vocab_size;
    uint32_t context_length;
    uint32_t layers;
    uint32_t hidden_size;
    uint64_t file_bytes;
    uint64_t embedding_size; /* of an embedding model's vectors; 0 for a model that generates */
    bool reasons;            /* its vocabulary has <think> and </think> */
} tritium_model_info;

/* Maps a .trit file and checks its header and every ternary weight. `options` may be NULL.
 * The file may then be renamed or deleted. If its bytes change, every later pass over the weights
 * is TRITIUM_IO_ERROR. */
TRITIUM_API tritium_status tritium_model_open(const char *path,
                                              const tritium_model_options *options,
                                              tritium_model **model, tritium_error *error);
TRITIUM_API void tritium_model_close(tritium_model *model);
TRITIUM_API void tritium_model_describe(const tritium_model *model, tritium_model_info *info);

/* Owned by the model. NULL for a file that has no tokenizer and was given none. */
TRITIUM_API const tritium_tokenizer *tritium_model_tokenizer(const tritium_model *model);

/* Refuses a token that the model has no embedding for, and names it. */
TRITIUM_API tritium_status tritium_model_check_tokens(const tritium_model *model,
                                                      const tritium_token *tokens, size_t count,
                                                      tritium_error *error);

/* Refuses an embedding model, as tritium_generation_start would, before any prompt is prepared. */
TRITIUM_API tritium_status tritium_model_check_generates(const tritium_model *model,
                                                         tritium_error *error);

typedef struct tritium_convert_options {
    size_t size;
    const char *format;       /* "trit" (the default), "gguf" or "w2a8" */
    const char *ternary_type; /* for "gguf": "i2_s", "tq2_0" or "q2_0"; NULL suits the model */
    bool no_screen;           /* omit the tensors that only add speed: a smaller, slower file */
    uint32_t threads;         /* 0 chooses */
    tritium_progress_fn *progress;
    void (*notice)(void *context, const char *message); /* says what was corrected or rounded */
    void *context;
    const char *checked_folder; /* as in tritium_model_options; records a new .trit file */
    bool catch_sigbus;          /* as in tritium_model_options, for a source that is cut short */
} tritium_convert_options;

/* Converts a Hugging Face folder, or a GGUF, W2A8 or .trit file. `destination` appears whole or not
 * at all; a source that changes meanwhile is an error. `options` may be NULL. */
TRITIUM_API tritium_status tritium_convert(const char *source, const char *destination,
                                           const tritium_convert_options *options,
                                           tritium_error *error);

/* ---- Engines and sequences ------------------------------------------------------------------ */

typedef struct tritium_engine tritium_engine;
typedef struct tritium_sequence tritium_sequence;

#define TRITIUM_MAX_BATCH 8192

/* Zero or NULL picks the default. A choice that cannot be honoured is an error, never a fallback.
 * Only `numerics` and `kv` can change a logit. */
typedef struct tritium_engine_options {
    size_t size;
    uint32_t threads;        /* default: physical cores, within affinity and CPU quota */
    uint32_t context_length; /* default: the model's */
    uint32_t batch;          /* most tokens in one forward pass */
    const char *kernel;      /* see tritium_kernel_name; default: the best for this CPU */
    const char *backend;     /* "cpu" (the default), "rtl", "fpga" or "cuda" */
    const char *numerics;    /* "reference", "folded" or "intmlp"; default: the last that fits */
    const char *kv;          /* "f16" (the default), "f32" or "q8" */
    /* "screen" rules most tokens out with a low-precision copy of the output projection, and is a
     * CPU's default if the file has one. "full" computes every logit. Both choose the same token.
     */
    const char *head;
    uint64_t cache_bytes; /* for the KV caches and states of all sequences; default: no limit */
    /* A smaller model with the same vocabulary, for speculative decoding. It never changes a reply.
     * It must outlive the engine, and its caches take a share of `cache_bytes`. */
    const tritium_model *draft_model;
    /* Use this engine's threads instead of starting more. The two then belong to one thread at a
     * time together, and may be destroyed in either order. */
    const tritium_engine *threads_from;
    size_t device; /* which GPU "cuda" runs on, counted from 0 */
} tritium_engine_options;

/* The kernel sets in this build, slowest first; NULL past the last. `available`, unless NULL,
 * is set if this CPU can run it. */
TRITIUM_API const char *tritium_kernel_name(size_t index, bool *available);

/* The kernel set that an engine gets for the option `kernel`, which is NULL for the default. Fails
 * as tritium_engine_create would, and lists the sets that this machine runs. `*found` is static. */
TRITIUM_API tritium_status tritium_kernel_find(const char *kernel, const char **found,
                                               tritium_error *error);

/* `options` may be NULL. */
TRITIUM_API tritium_status tritium_engine_create(const tritium_model *model,
                                                 const tritium_engine_options *options,
                                                 tritium_engine **engine, tritium_error *error);
TRITIUM_API void tritium_engine_destroy(tritium_engine *engine);

/* The options in force, with every default filled in. The strings are static. */
TRITIUM_API void tritium_engine_describe(const tritium_engine *engine,
                                         tritium_engine_options *options);

/* Totals since the engine was made. A backend that has no such counter leaves it 0. */
typedef struct tritium_engine_statistics {
    size_t size;
    uint64_t cycles;         /* "rtl" and "fpga": clock cycles */
    uint64_t starved_cycles; /* "fpga": those spent waiting for memory */
    uint64_t starts;         /* "fpga": how often the host has started the accelerator */
} tritium_engine_statistics;

TRITIUM_API void tritium_engine_get_statistics(const tritium_engine *engine,
                                               tritium_engine_statistics *statistics);

/* A new sequence is empty, and takes memory only as it fills. */
TRITIUM_API tritium_status tritium_sequence_create(tritium_engine *engine,
                                                   tritium_sequence **sequence,
                                                   tritium_error *error);
TRITIUM_API void tritium_sequence_destroy(tritium_sequence *sequence);

/* Runs the model on `count` more tokens. `logits` receives [outputs][vocab_size] values, for the
 * last `outputs` of them, and may be NULL when `outputs` is 0. An error leaves the sequence as it
 * was. */
TRITIUM_API tritium_status tritium_sequence_append(tritium_sequence *sequence,
                                                   const tritium_token *tokens, size_t count,
                                                   float *logits, size_t outputs,
                                                   tritium_error *error);

/* The tokens processed so far; valid until the sequence next changes. */
TRITIUM_API const tritium_token *tritium_sequence_tokens(const tritium_sequence *sequence,
                                                         size_t *count);

/* Forgets all but the first `count` tokens. A recurrent state cannot be cut back, so the next pass
 * may first prefill again from the nearest snapshot, such as the end of an earlier prompt. */
TRITIUM_API void tritium_sequence_truncate(tritium_sequence *sequence, size_t count);

/* Makes `sequence` hold the first `count` tokens of `source`, a sequence of the same engine,
 * sharing their memory. They are computed again only as after a truncation. */
TRITIUM_API tritium_status tritium_sequence_copy(tritium_sequence *sequence,
                                                 const tritium_sequence *source, size_t count,
                                                 tritium_error *error);

/* ---- Prompt caches: files that keep a sequence across restarts. They never change a logit --- */

/* Gives `sequence` as much of the start of `prompt` as the file holds, unless it has that already.
 * With a `count` of 0, it gets all that fits its context. A missing or empty file holds nothing.
 * One that is damaged, or was made with another model, numerics mode or KV type, is
 * TRITIUM_BAD_FILE: go on without it, and the next save replaces it. A file that is no prompt cache
 * is TRITIUM_BAD_ARGUMENT. If memory runs out, the sequence may be left empty. */
TRITIUM_API tritium_status tritium_prompt_cache_load(tritium_sequence *sequence, const char *path,
                                                     const tritium_token *prompt, size_t count,
                                                     tritium_error *error);

/* Writes the sequence's first `count` tokens, unless the file already has them. That may be done
 * between the steps of a generation. The file is replaced whole or not at all, and never if it is
 * no prompt cache. */
TRITIUM_API tritium_status tritium_prompt_cache_save(const tritium_sequence *sequence,
                                                     const char *path, size_t count,
                                                     tritium_error *error);

/* ---- Embeddings ----------------------------------------------------------------------------- */

/* `length` bytes of text, or `length` token ids; the other pointer is NULL. Special tokens' names
 * in a text stay plain. The token that ends a text is added, unless the ids end with it. */
typedef struct tritium_embedding_input {
    const char *text;
    const tritium_token *tokens;
    size_t length;
} tritium_embedding_input;

typedef struct tritium_embedding_options {
    size_t size;
    uint32_t dimensions;  /* keep this many first values, and normalise those; 0 keeps all */
    bool truncate;        /* cut the end off an input that is longer than the context */
    size_t *token_counts; /* unless NULL, receives the number of tokens of each input */
    tritium_progress_fn *progress; /* called after each pass, with a count of tokens */
    void *context;
} tritium_embedding_options;

/* With an embedding model, fills `vectors` with [count][dimensions] values: a vector of length 1
 * for each input. Inputs share passes, and a vector is the same whatever else is in the call. All
 * are checked before the first pass, and the error begins with the index of a bad one, as in
 * "input 3". `options` may be NULL. */
TRITIUM_API tritium_status tritium_embed(tritium_engine *engine,
                                         const tritium_embedding_input *inputs, size_t count,
                                         const tritium_embedding_options *options, float *vectors,
                                         tritium_error *error);

/* The token ids that tritium_embed makes of one input; given those, it returns the same vector. So
 * inputs can be checked as they arrive, and grouped by their length. `truncated`, unless NULL, is
 * set if the option `truncate` cut the input. Release `*tokens` with tritium_free. */
TRITIUM_API tritium_status tritium_tokenize_for_embedding(const tritium_engine *engine,
                                                          const tritium_embedding_input *input,
                                                          const tritium_embedding_options *options,
                                                          tritium_token **tokens, size_t *count,
                                                          bool *truncated, tritium_error *error);

/* ---- Generation ----------------------------------------------------------------------------- */

typedef struct tritium_generation tritium_generation;

#define TRITIUM_UNLIMITED UINT32_MAX
#define TRITIUM_MAX_TOP_LOGPROBS 20

typedef struct tritium_token_value {
    tritium_token token;
    float value;
} tritium_token_value;

/* Start from tritium_generation_defaults. The sampling fields apply in the order given here. */
typedef struct tritium_generation_options {
    size_t size;
    uint32_t max_tokens; /* TRITIUM_UNLIMITED: until a stop, or the end of the context */

    const tritium_token_value *logit_bias;
    size_t logit_bias_count;
    float repeat_penalty;    /* 1 is off; over the last `repeat_window` tokens, prompt included */
    uint32_t repeat_window;  /* default 64 */
    float frequency_penalty; /* 0 is off; over the reply so far, as OpenAI defines it */
    float presence_penalty;  /* likewise */
    float temperature;       /* 0 is greedy */
    uint32_t top_k;          /* 0 is off */
    float top_p;             /* 1 is off */
    float min_p;             /* 0 is off */
    uint64_t seed;           /* the same seed gives the same reply, on any machine; default 0 */

    const char *const *stop; /* strings that end the reply and are not part of it */
    size_t stop_count;
    bool ignore_eos;
    const char *json_schema; /* the reply is JSON that fits it; {"type":"object"} is any object */

    uint32_t draft; /* most draft tokens in a pass; 0 is off; never changes the reply */

    bool logprobs;         /* score each token of the reply, under the model's plain distribution */
    bool prompt_logprobs;  /* report and score the prompt's tokens too, before the reply's */
    uint32_t top_logprobs; /* with each score, this many of the likeliest tokens */
    uint32_t reserved;     /* ignored: it was padding in the first release */

    /* Unless it is 0, the frequency and presence penalties look at this many last tokens, prompt
     * included, as llama.cpp's do, and not at the whole reply. */
    uint32_t presence_window;

    /* Tells the reasoning, between <think> and </think>, from the answer: see tritium_piece. Stop
     * strings and the schema then apply only to the answer. Without those tokens, all is answer. */
    bool split_reasoning;
    uint32_t think_budget; /* with `split_reasoning`: </think> is forced after this many tokens */

    /* A part of `json_schema` that cannot be enforced is left out, not refused, and the report
     * names it. */
    bool lenient_schema;

    /* What the prompt was rendered with, if that is not the model's own template: the reply then
     * also stops at that template's end of turn, and has calls in its form. May be NULL. */
    const tritium_chat_options *chat;

    /* A JSON object with OpenAI's `tools`, and perhaps `tool_choice` and `parallel_tool_calls`; the
     * request that made the prompt will do. The answer may then call those functions, and a call
     * always fits its schema: see tritium_piece. Stop strings and `json_schema` cover the rest. */
    const char *tools;
} tritium_generation_options;

typedef enum tritium_finish {
    TRITIUM_RUNNING = 0,
    TRITIUM_FINISH_STOP = 1,   /* a stop token, a stop string, or the end of the JSON value */
    TRITIUM_FINISH_LENGTH = 2, /* max_tokens, or the end of the context */
    TRITIUM_FINISH_ERROR = 3,
    TRITIUM_FINISH_CALLS = 4 /* only with `tools`: it stopped after one or more whole calls */
} tritium_finish;

/* One token of a generation. A stop token is reported, with no text. */
typedef struct tritium_piece {
    tritium_token token;
    bool in_prompt; /* only with `prompt_logprobs`; such a piece has no text */
    /* The text that this token releases: valid UTF-8, terminated, and empty while a character or a
     * stop string is undecided. The last piece releases what was held back. */
    const char *text;
    size_t text_length;
    float logprob;                  /* NaN when not asked for, and for the prompt's first token */
    const tritium_token_value *top; /* likeliest first */
    size_t top_count;
    /* Only with `split_reasoning`: the token is reasoning, or one of its tags. The tags, and the
     * line breaks next to them, release no text. */
    bool in_reasoning;
    /* Only with `tools`, and after `text`, which never holds any part of a call. */
    const char *call_name; /* the function, if a call begins here; otherwise NULL */
    const char *arguments; /* more of the latest call's, as JSON; valid UTF-8, and terminated */
    size_t arguments_length;
} tritium_piece;

typedef struct tritium_generation_report {
    size_t size;
    tritium_finish finish;
    const tritium_error *error; /* with TRITIUM_FINISH_ERROR; lives as long as the generation */
    uint64_t prompt_tokens;
    uint64_t cached_tokens; /* of the prompt, those that the sequence already held */
    uint64_t reply_tokens;
    uint64_t drafted;
    uint64_t accepted;
    uint64_t head_rows_exact;  /* rows of the head computed in full, over all tokens */
    uint64_t reasoning_tokens; /* of the reply's, those between the tags */
    bool still_thinking;       /* the reasoning is not closed, so no answer has begun */
    /* With `lenient_schema`, or tools that are not `strict`, the keywords that the reply may break,
     * as in "not, pattern"; or NULL. It is known from the start, and lives as long as the
     * generation. */
    const char *unenforced;
} tritium_generation_report;

/* Fills in the model's own sampling defaults. Set `options->size` first. */
TRITIUM_API void tritium_generation_defaults(const tritium_model *model,
                                             tritium_generation_options *options);

/* The same for a turn of a chat, with `split_reasoning` set. `thinking` is false if the template
 * was told not to think: some models then ask for other sampling, and any reasoning is closed at
 * once. */
TRITIUM_API void tritium_generation_chat_defaults(const tritium_model *model, bool thinking,
                                                  tritium_generation_options *options);

/* Prepares a reply to `prompt`, which is the whole context: what `sequence` holds is kept as far as
 * it matches. Everything passed is copied. `options` may be NULL. No work is done yet. */
TRITIUM_API tritium_status tritium_generation_start(tritium_sequence *sequence,
                                                    const tritium_token *prompt, size_t count,
                                                    const tritium_generation_options *options,
                                                    tritium_generation **generation,
                                                    tritium_error *error);

/* Ends it at any point; the sequence keeps the tokens that it has processed. */
TRITIUM_API void tritium_generation_destroy(tritium_generation *generation);

/* Advances generations of one engine, each on its own sequence, by one batched forward pass.
 * Decoding goes first, and prefill takes the rest of the batch; finished ones are skipped.
 * A reply is the same whatever else is in the batch. A generation that fails ends with
 * TRITIUM_FINISH_ERROR while the others go on, and the first such failure is returned. */
TRITIUM_API tritium_status tritium_step(tritium_generation *const *generations, size_t count,
                                        tritium_error *error);

/* The oldest piece not yet read, or NULL. Valid until the next read or step. */
TRITIUM_API const tritium_piece *tritium_generation_read(tritium_generation *generation);

/* Steps one generation until it has a piece. `*piece` is NULL once the reply is complete. */
TRITIUM_API tritium_status tritium_generation_next(tritium_generation *generation,
                                                   const tritium_piece **piece,
                                                   tritium_error *error);

TRITIUM_API void tritium_generation_describe(const tritium_generation *generation,
                                             tritium_generation_report *report);

#ifdef __cplusplus
}
#endif

#endif
