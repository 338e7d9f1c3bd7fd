// A request with costly masks shares a runner with a plain one. The linker replaces the clock, so
// that a pass takes one second and a mask as many as the test says, however busy the machine is.
#include "base/size.h"
#include "server/runner.h"
#include "support/check.h"
#include "support/checkpoint.h"
#include "text/grammar/grammar.h"

enum { CHOICES = 7, PLAIN_TOKENS = 200 };

static double now, mask_seconds;
static size_t masks, passes, most_masks_in_a_pass;

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names
__typeof__(tritium_step) __real_tritium_step, __wrap_tritium_step;
__typeof__(tri_grammar_mask) __real_tri_grammar_mask, __wrap_tri_grammar_mask;
double __wrap_tri_now(void);

double __wrap_tri_now(void) {
    return now;
}

tritium_status __wrap_tri_grammar_mask(tri_grammar *grammar, uint64_t *mask, size_t vocab,
                                       tritium_error *error) {
    now += mask_seconds;
    masks++;
    return __real_tri_grammar_mask(grammar, mask, vocab, error);
}

tritium_status __wrap_tritium_step(tritium_generation *const *generations, size_t count,
                                   tritium_error *error) {
    const size_t before = masks;
    const tritium_status status = __real_tritium_step(generations, count, error);
    most_masks_in_a_pass = tri_max(most_masks_in_a_pass, masks - before);
    now += 1;
    passes++;
    return status;
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

static bool always(void *context, const tri_task *task) {
    (void)context, (void)task;
    return true;
}

// As the scheduler does. False when there was nothing to do.
static bool run_round(tri_runner *runner, tri_queue *queue, tri_fair_clock *clock) {
    for (tri_task task; tri_queue_claim(queue, always, NULL, &task);)
        tri_runner_start(runner, &task, clock);
    return tri_fair_end_round(clock, tri_runner_step(runner, clock));
}

static tri_ticket *submit(tri_queue *queue, const tri_request *request) {
    tri_ticket *ticket = NULL;
    tri_fault fault;
    assert_true(tri_ticket_submit(queue, request, &ticket, &fault));
    return ticket;
}

// Starts the request with masks. Then counts passes and masks from the plain one's start to its
// end.
static void run_both(double seconds_a_mask) {
    mask_seconds = seconds_a_mask;
    tritium_model *weights = open_checkpoint(TEST_DATA "/shapes/bitnet-odd");
    tri_served_model model = {.weights = weights,
                              .engine = {.size = sizeof model.engine, .threads = 1}};
    tritium_token token = 5;
    tri_request plain = {.model = &model,
                         .options = TRITIUM_INIT(tritium_generation_options),
                         .prompts = &(tri_prompt){&token, 1},
                         .prompt_count = 1,
                         .n = 1};
    tritium_generation_defaults(weights, &plain.options);
    plain.options.draft = 0;
    model.defaults.thinking = plain.options;
    tri_request masked = plain;
    masked.n = CHOICES;
    masked.options.json_schema = "{\"type\": \"string\", \"minLength\": 5000}";
    plain.options.max_tokens = PLAIN_TOKENS;
    plain.options.ignore_eos = true;

    tri_metrics metrics = {0};
    tri_budget replies = {.limit = SIZE_MAX};
    tri_fair_clock clock = {0};
    tri_queue *queue = tri_queue_create(2, &replies, &metrics);
    tri_runner *runner = NULL;
    assert_ok(tri_runner_create(&model, NULL, CHOICES + 1, TRI_FOR_LATENCY, &metrics, &runner,
                                &test_error));
    tri_ticket *tickets[] = {submit(queue, &masked), NULL};
    for (masks = 0; masks < (size_t)2 * CHOICES;) assert_true(run_round(runner, queue, &clock));

    masks = passes = most_masks_in_a_pass = 0;
    tickets[1] = submit(queue, &plain);
    for (tri_fault fault; tri_ticket_wait(tickets[1], 0, &fault) != TRI_TICKET_DONE;)
        assert_true(run_round(runner, queue, &clock));

    tri_queue_close(queue, true);
    while (run_round(runner, queue, &clock)) continue;
    for (size_t i = 0; i < TRI_COUNT(tickets); i++) tri_ticket_release(tickets[i]);
    tri_runner_destroy(runner);
    tri_queue_destroy(queue);
    tritium_model_close(weights);
}

static void costly_masks_get_half_of_the_time_and_come_one_in_a_pass(void **state) {
    (void)state;
    run_both(10);
    assert_in_range(passes, PLAIN_TOKENS, PLAIN_TOKENS + 1);
    assert_in_range(masks, PLAIN_TOKENS / 10 - 2, PLAIN_TOKENS / 10 + 2);
    assert_int_equal(most_masks_in_a_pass, 1);
}

static void cheap_masks_are_in_every_pass(void **state) {
    (void)state;
    run_both(0.1);
    assert_int_equal(masks, CHOICES * passes);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(costly_masks_get_half_of_the_time_and_come_one_in_a_pass),
        cmocka_unit_test(cheap_masks_are_in_every_pass)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
