#include "generate/sampler.h"

#include <float.h>
#include <math.h>

#include "base/error.h"
#include "generate/noise.h"

// ---- Biases and penalties ----

// Where the tokens that the repeat penalty covers begin.
static size_t window_start(const tritium_generation_options *options, const tri_history *history) {
    if (options->repeat_penalty == 1) return history->length;
    return history->length - tri_min(options->repeat_window, history->length);
}

static bool counts_uses(const tritium_generation_options *options) {
    return options->frequency_penalty != 0 || options->presence_penalty != 0;
}

// The same for the frequency and presence penalties.
static size_t counted_start(const tritium_generation_options *options, const tri_history *history) {
    if (!counts_uses(options)) return history->length;
    if (options->presence_window == 0) return history->prompt_length;
    return history->length - tri_min(options->presence_window, history->length);
}

bool tri_penalties_in_use(const tritium_generation_options *options) {
    return options->logit_bias_count > 0 || options->repeat_penalty != 1 || counts_uses(options);
}

void tri_penalties_request(tri_logits *logits, const tritium_generation_options *options,
                           const tri_history *history) {
    for (size_t i = 0; i < options->logit_bias_count; i++)
        tri_logits_request(logits, options->logit_bias[i].token);
    const size_t start = tri_min(window_start(options, history), counted_start(options, history));
    for (size_t i = start; i < history->length; i++) tri_logits_request(logits, history->tokens[i]);
}

// A token that is ruled out stays so, and no logit becomes +infinity.
static void change(float *logit, float value) {
    if (*logit > -INFINITY) *logit = fminf(value, FLT_MAX);
}

static void count_from(const tri_history *history, size_t start, uint32_t *occurrences) {
    for (size_t i = start; i < history->length; i++) occurrences[history->tokens[i]]++;
}

// A token's count the first time it is asked for, and 0 from then on.
static uint32_t take_count(uint32_t *occurrences, tritium_token token) {
    const uint32_t count = occurrences[token];
    occurrences[token] = 0;
    return count;
}

void tri_penalties_apply(float *logits, const tritium_generation_options *options,
                         const tri_history *history, uint32_t *occurrences) {
    for (size_t i = 0; i < options->logit_bias_count; i++) {
        float *logit = &logits[options->logit_bias[i].token];
        change(logit, *logit + options->logit_bias[i].value);
    }

    const float penalty = options->repeat_penalty;
    count_from(history, window_start(options, history), occurrences);
    for (size_t i = window_start(options, history); i < history->length; i++) {
        float *logit = &logits[history->tokens[i]];
        if (take_count(occurrences, history->tokens[i]) > 0)
            change(logit, *logit > 0 ? *logit / penalty : *logit * penalty);
    }

    count_from(history, counted_start(options, history), occurrences);
    for (size_t i = counted_start(options, history); i < history->length; i++) {
        float *logit = &logits[history->tokens[i]];
        const float count = (float)take_count(occurrences, history->tokens[i]);
        if (count > 0)
            change(logit,
                   *logit - (count * options->frequency_penalty + options->presence_penalty));
    }
}

// ---- The draw ----

// A Gumbel-max draw: the result is the token with the best noisy score among those that top-k,
// top-p and min-p keep. That seldom needs the whole kept set. It is enough to know that one token
// is kept, and that no token which might be kept scores higher. So each round takes the best listed
// token that is not yet ruled out as the candidate, and lists the tokens that could displace it.

static const double FULL_MASS = 0x1p40; // of the likeliest token
static const double VANISHING = -28;    // below this exponent a mass is 0

enum { CAUTIOUS_LOWERINGS = 3 };

typedef struct draw {
    const tri_logits *logits;
    double temperature, top_p;
    double least_exponent; // log(min_p)
    size_t top_k;          // the vocabulary's size when it is off
    uint64_t noise_key;

    // Every token at or above these has been listed; see tri_need.
    float level;
    double score;
    size_t lowerings;
} draw;

// Bounds on the mass of the top k. They mean nothing until the best logit is certain.
typedef struct total_mass {
    uint64_t least, most;
    size_t unseen; // places in the top k that an unlisted token might take
} total_mass;

typedef struct candidate {
    tritium_token_value entry;
    double score;
    uint64_t mass_before; // of the listed tokens that rank before it
    float floor;          // the filters keep no token below it
} candidate;

static bool best_is_certain(const draw *d) {
    return d->logits->listed[0].value >= d->level;
}

static double exponent_of(const draw *d, float logit) {
    return ((double)logit - d->logits->listed[0].value) / d->temperature;
}

static uint64_t mass_of(const draw *d, float logit) {
    const double exponent = exponent_of(d, logit);
    return exponent < VANISHING ? 0 : (uint64_t)(tri_exp(exponent) * FULL_MASS);
}

static bool fills_nucleus(const draw *d, uint64_t mass, uint64_t total) {
    return (double)mass >= d->top_p * (double)total;
}

// Where one token's mass bounds another's, a slack of 1 covers the rounding of tri_exp.
static total_mass bound_total(const draw *d) {
    total_mass total = {.unseen = d->top_k};
    for (size_t i = 0; i < tri_min(d->logits->listed_count, d->top_k); i++) {
        const float logit = d->logits->listed[i].value;
        const uint64_t mass = mass_of(d, logit);
        if (logit >= d->level) {
            total.least += mass;
            total.most += mass;
            total.unseen--;
        } else if (mass > 0) {
            total.least += mass - 1;
        }
    }
    if (d->level > -FLT_MAX && exponent_of(d, d->level) >= VANISHING)
        total.most += total.unseen * (mass_of(d, d->level) + 1);
    return total;
}

// `total` is NULL when top-p can rule nothing out.
static candidate find_candidate(const draw *d, const total_mass *total) {
    const size_t count = tri_min(d->logits->listed_count, d->top_k);
    candidate best = {.score = -INFINITY, .floor = -FLT_MAX};
    uint64_t mass = 0;
    for (size_t i = 0; i < count; i++) {
        const tritium_token_value entry = d->logits->listed[i];
        const bool dropped = i > 0 && (exponent_of(d, entry.value) < d->least_exponent ||
                                       (total && fills_nucleus(d, mass, total->most)));
        if (dropped || i + 1 == d->top_k) best.floor = entry.value;
        if (dropped) break;
        const double score =
            entry.value / d->temperature + tri_noise(d->noise_key, (uint32_t)entry.token);
        if (score > best.score) best = (candidate){entry, score, mass, best.floor};
        if (total) mass += mass_of(d, entry.value);
    }
    return best;
}

static float just_below(double value) {
    return fmaxf(nextafterf((float)fmax(value, -FLT_MAX), -INFINITY), -FLT_MAX);
}

// A logit below which the tokens have too little mass, together, to bring the candidate into the
// nucleus. The tokens above it may yet do so; after a few tries, every token with a mass is listed.
static float lower_level(draw *d, const total_mass *total, const candidate *best) {
    const double missing = (double)best->mass_before / d->top_p - (double)total->least;
    const double each = missing / 2 / (double)total->unseen;
    const bool cautious = d->lowerings++ < CAUTIOUS_LOWERINGS && each >= 2 && each < FULL_MASS;
    const double exponent = cautious ? tri_log(each / FULL_MASS) : VANISHING - 1;
    const tri_logits *logits = d->logits;
    float level = just_below(fmin(logits->listed[0].value + exponent * d->temperature, d->level));
    if (logits->listed_count >= d->top_k) level = fmaxf(level, logits->listed[d->top_k - 1].value);
    return level;
}

// Sets `*token` to the candidate, and returns what must be listed before it is certain.
static tri_need check_candidate(draw *d, tritium_token *token) {
    const float top = d->logits->listed[0].value;
    const bool has_nucleus = d->top_p < 1;
    const bool has_masses = has_nucleus && best_is_certain(d);
    const total_mass total = has_masses ? bound_total(d) : (total_mass){0};
    const candidate best = find_candidate(d, has_masses ? &total : NULL);
    *token = best.entry.token;

    float level = INFINITY;
    if (has_masses && best.mass_before > 0 && fills_nucleus(d, best.mass_before, total.least))
        level = lower_level(d, &total, &best);
    else if (has_masses || d->top_k < d->logits->vocab)
        level = best.entry.value; // its rank decides
    else if (has_nucleus || d->least_exponent > -INFINITY)
        level = top;
    return (tri_need){.level = level < d->level ? level : INFINITY,
                      .floor = best.floor,
                      .score = best.score < d->score ? best.score : INFINITY,
                      .temperature = d->temperature,
                      .noise_key = d->noise_key};
}

static tritium_status list_from(tri_logits *logits, float level, tritium_error *error) {
    return tri_logits_list(logits, &(tri_need){.level = level, .score = INFINITY}, error);
}

tritium_status tri_sample(tri_logits *logits, const tritium_generation_options *options,
                          size_t position, tritium_token *token, tritium_error *error) {
    if (logits->listed_count == 0) TRI_TRY(list_from(logits, -FLT_MAX, error));
    if (logits->listed_count == 0)
        return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT,
                        "no token may come next: logit_bias bans all that are allowed");
    if (options->temperature == 0 || options->top_k == 1 || options->top_p == 0) {
        TRI_TRY(list_from(logits, logits->listed[0].value, error));
        *token = logits->listed[0].token;
        return TRITIUM_OK;
    }
    draw d = {.logits = logits,
              .temperature = options->temperature,
              .top_p = options->top_p,
              .least_exponent = options->min_p > 0 ? tri_log(options->min_p) : -INFINITY,
              .top_k = options->top_k ? tri_min(options->top_k, logits->vocab) : logits->vocab,
              .noise_key = tri_noise_key(options->seed, position),
              .level = INFINITY,
              .score = INFINITY};
    for (;;) {
        const tri_need need = check_candidate(&d, token);
        if (need.level == INFINITY && need.score == INFINITY) return TRITIUM_OK;
        TRI_TRY(tri_logits_list(logits, &need, error));
        d.level = fminf(d.level, need.level);
        d.score = fmin(d.score, need.score);
    }
}
