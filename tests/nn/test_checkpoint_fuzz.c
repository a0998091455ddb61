/* Damages valid files at random. A load must then succeed, or fail with a message and change nothing; the sanitizer
 * build checks the rest. GW_FUZZ_ROUNDS asks for a longer run. */
#include <stdlib.h>
#include <string.h>

#include "tests/nn/files.h"

enum { LENGTH_BYTES = 8 };

static size_t below(size_t limit) {
    return (size_t)random() % limit;
}

static bool ends_token(unsigned char byte) {
    return byte != '\0' && strchr(",:[]{}", byte);
}

/* Keeps the stored length of the header right, so that the damage gets past the first checks. */
static void replace_token(file_image *image, uint64_t header_length) {
    static const char *const tokens[] = {"0",
                                         "1",
                                         "2",
                                         "8",
                                         "-1",
                                         "1.5",
                                         "4294967296",
                                         "2305843009213693952",
                                         "9223372036854775807",
                                         "1e400",
                                         "null",
                                         "[]",
                                         "{}",
                                         "\"\"",
                                         "1,1,1,1,1,1,1,1,1",
                                         "\"F16\"",
                                         "\"BF16\"",
                                         "\"F64\"",
                                         "\"I32\"",
                                         "\"BOOL\"",
                                         "\"F8_E4M3\"",
                                         "\"__metadata__\"",
                                         "\"module.0.bias\"",
                                         "\"\\u0000\"",
                                         "\"-1\""};
    size_t header_end = LENGTH_BYTES + header_length;
    size_t start = LENGTH_BYTES + below(header_length);
    size_t end = start;
    while (start > LENGTH_BYTES && !ends_token(image->bytes[start - 1])) {
        start--;
    }
    while (end < header_end && !ends_token(image->bytes[end])) {
        end++;
    }
    const char *token = tokens[below(sizeof tokens / sizeof *tokens)];
    size_t length = strlen(token);
    memmove(image->bytes + start + length, image->bytes + end, image->size - end);
    memmove(image->bytes + start, token, length);
    image->size += length - (end - start);
    header_length += length - (end - start);
    memcpy(image->bytes, &header_length, LENGTH_BYTES);
}

static void damage(file_image *image) {
    for (size_t edits = 1 + below(2); edits > 0; edits--) {
        uint64_t header_length;
        memcpy(&header_length, image->bytes, LENGTH_BYTES);
        bool header_is_whole = header_length > 0 && header_length <= image->size - LENGTH_BYTES;
        size_t kind = below(8);
        if (kind < 5 && header_is_whole) {
            replace_token(image, header_length);
        } else if (kind < 7) {
            image->bytes[below(image->size)] ^= 1U << below(8);
        } else {
            image->size += below(17) - 8;
        }
    }
}

static long rounds(void) {
    const char *setting = getenv("GW_FUZZ_ROUNDS");
    return setting ? strtol(setting, NULL, 10) : 2000;
}

static void a_damaged_model_file_loads_whole_or_not_at_all(void **state) {
    (void)state;
    assert_ok(gw_module_save(trained_model(2), "model"));
    const file_image valid = read_image("model");
    long refused = 0;
    srandom(1);
    for (long round = 0; round < rounds(); round++) {
        gw_scope *scope = gw_scope_begin();
        file_image image = valid;
        damage(&image);
        write_image("damaged", &image);
        gw_module *model = trained_model(2);
        gw_tensor *before = snapshot(model, true);
        gw_load_options options = gw_load_defaults();
        options.strict = round % 2;
        if (gw_module_load(model, "damaged", &options) != GW_OK) {
            assert_non_null(strstr(gw_last_error(), "damaged"));
            assert_close(snapshot(model, true), before, 0);
            refused++;
        } else if (options.strict) {
            assert_int_equal(gw_tensor_version(gw_module_buffer(model, "1.running_var")), 1);
        }
        gw_scope_end(scope);
    }
    assert_in_range(refused, rounds() / 2, rounds() - 1);
}

static void an_optimizer_can_still_step_after_a_damaged_file(void **state) {
    (void)state;
    gw_module *model = trained_model(2);
    gw_optimizer *optimizer = gw_optim_adam(model, 0.1, NULL);
    assert_ok(gw_backward(gw_sum(gw_forward(model, gw_randn(GW_SHAPE(4, 3)))), 0));
    assert_ok(gw_optim_step(optimizer));
    assert_ok(gw_optim_save(optimizer, "optimizer"));
    const file_image valid = read_image("optimizer");
    srandom(2);
    for (long round = 0; round < rounds(); round++) {
        file_image image = valid;
        damage(&image);
        write_image("damaged", &image);
        gw_optim_set_lr(optimizer, 0.5);
        if (gw_optim_load(optimizer, "damaged") != GW_OK) {
            assert_true(gw_optim_lr(optimizer) == 0.5);
        }
        assert_ok(gw_optim_step(optimizer));
    }
}

static void a_damaged_job_file_loads_whole_or_not_at_all(void **state) {
    (void)state;
    gw_ddp_options small_buckets = gw_ddp_defaults();
    small_buckets.bucket_cap_mb = 1e-6;
    gw_module *model = gw_ddp(gw_nn_linear(3, 2, NULL), &small_buckets);
    gw_optimizer *optimizer = gw_optim_adam(model, 0.1, NULL);
    double best = 0;
    gw_checkpoint *checkpoint = gw_checkpoint_new();
    gw_checkpoint_add_module(checkpoint, "model", model);
    gw_checkpoint_add_optimizer(checkpoint, "optimizer", optimizer);
    gw_checkpoint_add_double(checkpoint, "best", &best);
    file_image valid = {0};
    long refused = 0;
    srandom(3);
    for (long round = 0; round < rounds(); round++) {
        gw_scope *scope = gw_scope_begin();
        assert_ok(gw_backward(gw_sum(gw_forward(model, gw_randn(GW_SHAPE(4, 3)))), 0));
        assert_ok(gw_optim_step(optimizer));
        if (round == 0) {
            assert_ok(gw_checkpoint_save(checkpoint, "job"));
            valid = read_image("job");
        }
        file_image image = valid;
        damage(&image);
        write_image("damaged", &image);
        const int64_t version = gw_tensor_version(gw_module_parameter(model, "bias"));
        best = 1;
        const bool loaded = gw_checkpoint_load(checkpoint, "damaged") == GW_OK;
        assert_int_equal(gw_tensor_version(gw_module_parameter(model, "bias")), version + loaded);
        assert_int_equal(best != 1, loaded);
        refused += !loaded;
        gw_scope_end(scope);
    }
    assert_in_range(refused, rounds() / 2, rounds() - 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FILE_TEST(a_damaged_model_file_loads_whole_or_not_at_all),
        FILE_TEST(a_damaged_job_file_loads_whole_or_not_at_all),
        FILE_TEST(an_optimizer_can_still_step_after_a_damaged_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
