#include <string.h>

#include "support/array.h"
#include "support/command_line.h"
#include "support/secrets.h"
#include "tests/db/scratch.h"

static void assert_text(char *text, const char *expected) {
    assert_string_equal(text, expected);
    free(text);
}

static void secrets_leave_a_command_line(void **state) {
    (void)state;
    static const char *const lines[] = {
        "env HF_TOKEN=FAKE PGPASSWORD=FAKE AWS_ACCESS_KEY_ID=FAKE AWS_SECRET_ACCESS_KEY=FAKE x",
        "x --wandb-api-key=FAKE --hub_token FAKE --apiKey FAKE -password -FAKE",
        "x '--password=two FAKE' --db-pass 'two FAKE' +logger.wandb.key=FAKE",
        "x postgres://me:FAKE@db/x redis://:a/FAKE@db https://FAKE@git.example/a",
        "x 'https://bucket.example/a?X-Amz-Signature=FAKE&sig=FAKE&token=FAKE'",
        "sh -c 'export HF_TOKEN=FAKE; train --api-key \"a FAKE\" --secret FAKE'",
        "x --config '{\"api_key\": \"FAKE\", \"password\":FAKE}'",
        "curl -H 'Authorization: Bearer FAKE' -u me:FAKE",
        "wandb login 0123456789FAKE0123456789",
        "x hf_abcdefghijFAKEabcdefghij --with=ghp_abcdefghijFAKEabcdefghij",
    };
    for (size_t i = 0; i < GW_COUNT_OF(lines); i++) {
        char *masked = gw_command_line_masked(lines[i]);
        if (strstr(masked, "FAKE")) {
            fail_msg("%s", masked);
        }
        assert_text(gw_command_line_masked(masked), masked);
        free(masked);
    }
}

static void what_is_no_secret_stays(void **state) {
    (void)state;
    static const char *const lines[] = {
        "python -u train.py --max-tokens 512 --tokenizer gpt2 --key-dim=64 --eos_token '</s>' --token-file a.txt",
        "x --use-auth --lr 0.1 --two-pass data --monkey 3 hf_model_checkpoint_path_final",
        "x https://example.org:8080/a@b s3://bucket/a@2 'it'\\''s' ''",
    };
    for (size_t i = 0; i < GW_COUNT_OF(lines); i++) {
        assert_text(gw_command_line_masked(lines[i]), lines[i]);
    }
}

static void in_code_only_literals_are_masked(void **state) {
    (void)state;
    assert_text(gw_secrets_mask_code("key = self.k(x) if token == 'a' else y"),
                "key = self.k(x) if token == 'a' else y");
    assert_text(gw_secrets_mask_code("login(token=\"abc\"); env['API_KEY'] = 'abc'"),
                "login(token=\"***\"); env['API_KEY'] = '***'");
}

static void random_text_is_masked_within_its_bounds(void **state) {
    (void)state;
    static const char *const pieces[] = {"token", "--key", "=",  ":", "://",    "@",   "/",   " ",
                                         "'",     "\"",    "\\", "]", "Bearer", "hf_", "aB3", "\xE9"};
    srandom(3);
    for (int round = 0; round < 5000; round++) {
        char text[256] = "";
        char *end = text;
        for (long count = random() % 30; count > 0; count--) {
            end = stpcpy(end, pieces[(size_t)random() % GW_COUNT_OF(pieces)]);
        }
        char *exact = strdup(text);
        char *masked[] = {gw_secrets_mask_text(exact), gw_command_line_masked(exact)};
        assert_true(masked[0] && masked[1] && (strstr(masked[0], "***") || strcmp(masked[0], text) == 0));
        free(masked[0]);
        free(masked[1]);
        free(exact);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(secrets_leave_a_command_line),
        cmocka_unit_test(what_is_no_secret_stays),
        cmocka_unit_test(in_code_only_literals_are_masked),
        cmocka_unit_test(random_text_is_masked_within_its_bounds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
