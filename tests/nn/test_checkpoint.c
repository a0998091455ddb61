#include <glob.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/nn/files.h"

static void assert_load_refused(gw_module *model, const char *path, gw_status status, const char *message_part) {
    gw_tensor *before = snapshot(model, true);
    assert_status(gw_module_load(model, path, NULL), status, message_part);
    assert_close(snapshot(model, true), before, 0);
}

static void a_load_restores_every_tensor_and_counts_as_a_write(void **state) {
    (void)state;
    gw_module *saved = trained_model(2);
    gw_module *loaded = trained_model(2);
    gw_tensor *loss = gw_sum(gw_forward(loaded, random_leaf(GW_SHAPE(4, 3))));
    assert_ok(gw_module_save(gw_ddp(saved, NULL), "model"));
    assert_ok(gw_module_load(loaded, "model", NULL));
    assert_close(snapshot(loaded, false), snapshot(saved, false), 0);
    gw_status status = gw_backward(loss, 0);
    assert_status(status, GW_ERR_STALE_TENSOR, "GW003");
}

static void views_and_empty_tensors_make_the_round_trip(void **state) {
    (void)state;
    gw_module *models[2];
    for (size_t i = 0; i < 2; i++) {
        models[i] = gw_module_new("Holder", NULL, NULL);
        gw_module_add_buffer(models[i], "view", gw_transpose(gw_randn(GW_SHAPE(2, 3)), 0, 1));
        gw_module_add_buffer(models[i], "empty", gw_zeros(GW_SHAPE(0, 2)));
    }
    assert_ok(gw_module_save(models[0], "model"));
    assert_ok(gw_module_load(models[1], "model", NULL));
    assert_close(snapshot(models[1], false), snapshot(models[0], false), 0);
}

static void a_mismatched_file_is_refused_and_changes_nothing(void **state) {
    (void)state;
    gw_module *saved = trained_model(2);
    gw_module_add_buffer(gw_module_child(saved, "1"), "last", gw_ones(GW_SHAPE(2)));
    assert_ok(gw_module_save(saved, "model"));

    gw_module *model = trained_model(2);
    gw_module *norm = gw_module_child(model, "1");
    assert_load_refused(model, "model", GW_ERR_ARGUMENT, "Missing keys: none. Unexpected keys: 1.last");
    gw_module_add_buffer(norm, "last", gw_ones(GW_SHAPE(3)));
    assert_load_refused(model, "model", GW_ERR_SHAPE, "size mismatch for 1.last: the file has [2], and [3] is needed");
    gw_module_add_buffer(norm, "last", gw_arange(0, 2));
    assert_load_refused(model, "model", GW_ERR_ARGUMENT, "type mismatch for 1.last");
    gw_module_add_buffer(norm, "last", gw_expand(gw_ones(GW_SHAPE(1)), GW_SHAPE(2)));
    assert_load_refused(model, "model", GW_ERR_STATE, "expanded");
    gw_module_add_child(model, "head", gw_nn_linear(2, 2, NULL));
    assert_load_refused(model, "model", GW_ERR_ARGUMENT, "Missing keys: head.weight and 1 more");
}

static void a_lenient_load_takes_the_names_in_common(void **state) {
    (void)state;
    gw_module *saved = trained_model(2);
    assert_ok(gw_module_save(saved, "model"));
    gw_module *model = GW_SEQUENTIAL(gw_nn_linear(3, 2, NULL), gw_nn_relu(), gw_nn_linear(2, 2, NULL));
    gw_load_options lenient = gw_load_defaults();
    lenient.strict = false;
    assert_ok(gw_module_load(model, "model", &lenient));
    assert_close(gw_module_parameter(model, "0.weight"), gw_module_parameter(saved, "0.weight"), 0);
    assert_int_equal(gw_tensor_version(gw_module_parameter(model, "2.weight")), 1);
}

static gw_module *classifier(int64_t classes) {
    gw_module *model = gw_module_new("Classifier", NULL, NULL);
    gw_module_add_child(model, "encoder", trained_model(2));
    gw_module_add_child(model, "head", gw_nn_linear(2, classes, NULL));
    gw_module_add_buffer(model, "headroom", gw_randn(GW_SHAPE(1)));
    return model;
}

static void a_prefix_takes_one_part_of_a_file_also_under_a_wrappers_name(void **state) {
    (void)state;
    gw_module *saved = classifier(3), *wrapper = gw_module_new("Wrapper", NULL, NULL);
    gw_module_add_child(wrapper, "module", saved);
    assert_ok(gw_module_save(saved, "plain"));
    assert_ok(gw_module_save(wrapper, "wrapped"));
    gw_load_options options = gw_load_defaults();
    for (int round = 0; round < 4; round++) {
        gw_module *encoder = trained_model(2);
        options.prefix = round % 2 ? "encoder" : "encoder.";
        assert_ok(gw_module_load(encoder, round < 2 ? "plain" : "wrapped", &options));
        assert_close(snapshot(encoder, false), snapshot(gw_module_child(saved, "encoder"), false), 0);
    }
    options.strict = false;
    options.prefix = "enc";
    assert_status(gw_module_load(trained_model(2), "plain", &options), GW_ERR_ARGUMENT,
                  "Try the option prefix = \"encoder\"");
}

static void a_head_of_another_size_can_be_skipped(void **state) {
    (void)state;
    gw_module *saved = classifier(3), *model = classifier(5);
    assert_ok(gw_module_save(saved, "model"));
    gw_load_options options = gw_load_defaults();
    options.skip = "haed";
    assert_status(gw_module_load(model, "model", &options), GW_ERR_ARGUMENT, "no \"haed\" to skip");
    options.skip = "head, encoder.0.bias";
    assert_ok(gw_module_load(model, "model", &options));
    assert_close(gw_module_buffer(model, "headroom"), gw_module_buffer(saved, "headroom"), 0);
    assert_int_equal(gw_tensor_version(gw_module_parameter(model, "encoder.0.weight")), 2);
    assert_int_equal(gw_tensor_version(gw_module_parameter(model, "encoder.0.bias")), 1);
    assert_true(!gw_load_missing(model, 0) && !gw_load_unused(model, 0));
}

static void missing_and_unused_names_can_be_listed_whether_or_not_they_fail_the_load(void **state) {
    (void)state;
    gw_module *saved = trained_model(2), *model = trained_model(2);
    gw_module_add_buffer(saved, "queue", gw_ones(GW_SHAPE(1)));
    gw_module_add_child(model, "head", gw_nn_linear(2, 2, NULL));
    assert_null(gw_load_missing(model, 0));
    gw_load_options options = gw_load_defaults();
    for (int strict = 0; strict < 2; strict++) {
        options.strict = strict;
        assert_int_equal(gw_module_copy_state(model, saved, &options), strict ? GW_ERR_ARGUMENT : GW_OK);
        assert_string_equal(gw_load_missing(model, 0), "head.weight");
        assert_string_equal(gw_load_missing(model, 1), "head.bias");
        assert_string_equal(gw_load_unused(model, 0), "queue");
        assert_true(!gw_load_missing(model, 2) && !gw_load_unused(model, 1));
    }
    assert_status(gw_module_load(model, "absent", NULL), GW_ERR_IO, "No such file");
    assert_null(gw_load_missing(model, 0));
}

static void state_is_copied_between_modules_that_match(void **state) {
    (void)state;
    gw_module *source = trained_model(2);
    gw_module *model = trained_model(2);
    assert_ok(gw_module_copy_state(model, source, NULL));
    assert_status(gw_module_copy_state(model, trained_model(3), NULL), GW_ERR_SHAPE, "mismatch for 0.weight");
    assert_status(gw_module_copy_state(model, gw_nn_relu(), NULL), GW_ERR_ARGUMENT, "Missing keys: 0.weight");
    assert_close(snapshot(model, false), snapshot(source, false), 0);
}

static void a_file_cut_at_any_length_is_called_truncated(void **state) {
    (void)state;
    assert_ok(gw_module_save(trained_model(2), "model"));
    gw_module *model = trained_model(2);
    gw_tensor *before = snapshot(model, true);
    for (file_image image = read_image("model"); image.size-- > 0;) {
        write_image("cut", &image);
        assert_status(gw_module_load(model, "cut", NULL), GW_ERR_IO, "cut is truncated");
    }
    assert_close(snapshot(model, true), before, 0);
}

static void malformed_headers_are_refused(void **state) {
    (void)state;
#define ENTRY(name, shape, offsets) "\"" name "\":{\"dtype\":\"F32\",\"shape\":" shape ",\"data_offsets\":" offsets "}"
    static const char *const cases[][2] = {
        {"[]", "no JSON object"},
        {"{\"a\":1}", "a lacks a valid"},
        {"{" ENTRY("a", "[2]", "[0,8]") "," ENTRY("a", "[2]", "[0,8]") "}", "duplicate"},
        {"{" ENTRY("a", "[2]", "[0,8]") "," ENTRY("b", "[1]", "[4,8]") "}", "overlap"},
        {"{" ENTRY("a", "[1]", "[4,8]") "}", "gap"},
        {"{" ENTRY("a", "[1]", "[0,4]") "}", "bytes after the last tensor"},
        {"{" ENTRY("a", "[2]", "[-8,0]") "}", "a lacks a valid"},
        {"{" ENTRY("a", "[-1,-2]", "[0,8]") "}", "disagrees"},
        {"{" ENTRY("a", "[4611686018427387906]", "[0,8]") "}", "disagrees"},
        {"{" ENTRY("\\u001b[2J", "[3]", "[0,8]") "}", "[2J has a shape"},
    };
    gw_module *model = trained_model(2);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        uint64_t length = strlen(cases[i][0]);
        file_image image = {.size = sizeof length + length + 8};
        memcpy(image.bytes, &length, sizeof length);
        memcpy(image.bytes + sizeof length, cases[i][0], length);
        write_image("bad", &image);
        assert_load_refused(model, "bad", GW_ERR_IO, cases[i][1]);
        assert_null(strchr(gw_last_error(), '\033'));
    }
}

static void paths_that_are_no_files_are_refused(void **state) {
    (void)state;
    gw_module *model = trained_model(2);
    assert_int_equal(mkfifo("pipe", 0600), 0);
    assert_load_refused(model, "absent", GW_ERR_IO, "cannot read absent: No such file");
    assert_load_refused(model, "pipe", GW_ERR_IO, "not a regular file");
    assert_status(gw_module_save(model, "pipe"), GW_ERR_IO, "not a regular file");
    assert_status(gw_module_save(model, "absent/model"), GW_ERR_IO, "cannot write absent/model: No such file");
}

static void a_save_that_runs_out_of_room_keeps_the_old_file(void **state) {
    (void)state;
    assert_ok(gw_module_save(trained_model(2), "model"));
    file_image before = read_image("model");
    gw_module *larger = trained_model(500);
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){2000, usual.rlim_max});
    gw_status status = gw_module_save(larger, "model");
    setrlimit(RLIMIT_FSIZE, &usual);
    assert_status(status, GW_ERR_IO, "cannot write model: File too large");
    file_image after = read_image("model");
    assert_memory_equal(after.bytes, before.bytes, sizeof before.bytes);
    glob_t leftovers;
    assert_int_equal(glob("model?*", 0, NULL, &leftovers), GLOB_NOMATCH);
}

static void a_save_keeps_links_and_permissions(void **state) {
    (void)state;
    assert_ok(gw_module_save(trained_model(2), "model"));
    assert_int_equal(chmod("model", 0600) | symlink("model", "latest"), 0);
    assert_ok(gw_module_save(trained_model(3), "latest"));
    assert_ok(gw_module_load(trained_model(3), "model", NULL));
    struct stat status;
    assert_int_equal(stat("model", &status), 0);
    assert_int_equal(status.st_mode & ACCESSPERMS, 0600);
}

static void take_steps(gw_module *model, gw_optimizer *optimizer, uint64_t seed) {
    gw_seed(seed);
    for (int step = 0; step < 3; step++) {
        gw_optim_zero_grad(optimizer);
        assert_ok(gw_backward(gw_sum(gw_exp(gw_forward(model, gw_randn(GW_SHAPE(4, 3))))), 0));
        assert_ok(gw_optim_step(optimizer));
    }
}

static gw_module *model_with_unused_parameter(void) {
    gw_module *model = trained_model(2);
    gw_module_add_parameter(model, "unused", gw_ones(GW_SHAPE(1)));
    return model;
}

static gw_optimizer *either_optimizer(bool adam, gw_module *model, double lr) {
    gw_sgd_options options = gw_sgd_defaults();
    options.momentum = 0.9;
    return adam ? gw_optim_adam(model, lr, NULL) : gw_optim_sgd(model, lr, &options);
}

static void resumed_training_goes_on_exactly_as_before(void **state) {
    (void)state;
    for (int adam = 0; adam < 2; adam++) {
        gw_module *model = model_with_unused_parameter();
        gw_optimizer *optimizer = either_optimizer(adam, model, 0.1 / 3);
        take_steps(model, optimizer, 1);
        assert_ok(gw_module_save(model, "model"));
        assert_ok(gw_optim_save(optimizer, "optimizer"));
        take_steps(model, optimizer, 2);

        gw_module *resumed = model_with_unused_parameter();
        gw_optimizer *resumed_optimizer = either_optimizer(adam, resumed, 0.01);
        take_steps(resumed, resumed_optimizer, 3);
        assert_ok(gw_module_load(resumed, "model", NULL));
        assert_ok(gw_optim_load(resumed_optimizer, "optimizer"));
        take_steps(resumed, resumed_optimizer, 2);
        assert_close(snapshot(resumed, false), snapshot(model, false), 0);
    }
}

static void another_optimizers_state_is_refused(void **state) {
    (void)state;
    gw_module *model = trained_model(2);
    gw_optimizer *optimizer = gw_optim_adam(model, 0.1, NULL);
    take_steps(model, optimizer, 1);
    assert_ok(gw_optim_save(optimizer, "optimizer"));
    assert_ok(gw_module_save(model, "model"));
    assert_status(gw_optim_load(optimizer, "model"), GW_ERR_ARGUMENT, "does not hold the state of an optimizer");
    assert_status(gw_optim_load(gw_optim_sgd(model, 1, NULL), "optimizer"), GW_ERR_ARGUMENT, "this optimizer is SGD");
    gw_optimizer *fewer = gw_optim_adam(gw_module_child(model, "0"), 1, NULL);
    assert_status(gw_optim_load(fewer, "optimizer"), GW_ERR_ARGUMENT, "more than this optimizer's 2 parameters");
    gw_module_add_parameter(gw_module_child(model, "1"), "extra", gw_ones(GW_SHAPE(1)));
    assert_status(gw_optim_load(gw_optim_adam(model, 1, NULL), "optimizer"), GW_ERR_ARGUMENT, "lacks state.4.step");
    gw_optimizer *wider = gw_optim_adam(trained_model(3), 1, NULL);
    assert_status(gw_optim_load(wider, "optimizer"), GW_ERR_SHAPE, "size mismatch for state.0.exp_avg");
    assert_true(gw_optim_lr(wider) == 1);
}

static void a_jobs_checkpoint_that_does_not_fit_changes_nothing(void **state) {
    (void)state;
    gw_module *model = trained_model(2);
    gw_optimizer *optimizer = gw_optim_adam(model, 0.1, NULL);
    int64_t step = 1;
    gw_checkpoint *checkpoint = gw_checkpoint_new();
    gw_checkpoint_add_module(checkpoint, "model", model);
    gw_checkpoint_add_optimizer(checkpoint, "optimizer", optimizer);
    gw_checkpoint_add_int64(checkpoint, "step", &step);
    assert_ok(gw_checkpoint_save(checkpoint, "job"));
    assert_ok(gw_module_save(model, "model"));

    step = 2;
    gw_optim_set_lr(optimizer, 0.5);
    gw_tensor *before = snapshot(model, true);
    gw_seed(5);
    gw_tensor *next = gw_randn(GW_SHAPE(1));
    gw_seed(5);
    gw_checkpoint_add_double(checkpoint, "best", &(double){0});
    assert_status(gw_checkpoint_load(checkpoint, "job"), GW_ERR_ARGUMENT, "job lacks best");
    assert_status(gw_checkpoint_load(checkpoint, "model"), GW_ERR_ARGUMENT, "use gw_module_load");
    assert_close(snapshot(model, true), before, 0);
    assert_close(gw_randn(GW_SHAPE(1)), next, 0);
    assert_true(step == 2 && gw_optim_lr(optimizer) == 0.5);

    gw_checkpoint_add_int64(checkpoint, "step", &step);
    assert_status(gw_check(), GW_ERR_ARGUMENT, "already has a \"step\"");
    gw_checkpoint_add_int64(checkpoint, "model.0", &step);
    assert_status(gw_check(), GW_ERR_ARGUMENT, "has a dot");
}

static void the_model_in_a_jobs_checkpoint_loads_by_its_prefix(void **state) {
    (void)state;
    gw_module *saved = trained_model(2), *model = trained_model(2);
    gw_checkpoint *checkpoint = gw_checkpoint_new();
    gw_checkpoint_add_module(checkpoint, "model", gw_ddp(saved, NULL));
    assert_ok(gw_checkpoint_save(checkpoint, "job"));
    gw_load_options options = gw_load_defaults();
    options.prefix = "model";
    assert_ok(gw_module_load(model, "job", &options));
    assert_close(snapshot(model, false), snapshot(saved, false), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FILE_TEST(a_load_restores_every_tensor_and_counts_as_a_write),
        FILE_TEST(views_and_empty_tensors_make_the_round_trip),
        FILE_TEST(a_mismatched_file_is_refused_and_changes_nothing),
        FILE_TEST(a_lenient_load_takes_the_names_in_common),
        FILE_TEST(a_prefix_takes_one_part_of_a_file_also_under_a_wrappers_name),
        FILE_TEST(a_head_of_another_size_can_be_skipped),
        FILE_TEST(missing_and_unused_names_can_be_listed_whether_or_not_they_fail_the_load),
        FILE_TEST(a_jobs_checkpoint_that_does_not_fit_changes_nothing),
        FILE_TEST(the_model_in_a_jobs_checkpoint_loads_by_its_prefix),
        FILE_TEST(state_is_copied_between_modules_that_match),
        FILE_TEST(a_file_cut_at_any_length_is_called_truncated),
        FILE_TEST(malformed_headers_are_refused),
        FILE_TEST(paths_that_are_no_files_are_refused),
        FILE_TEST(a_save_that_runs_out_of_room_keeps_the_old_file),
        FILE_TEST(a_save_keeps_links_and_permissions),
        FILE_TEST(resumed_training_goes_on_exactly_as_before),
        FILE_TEST(another_optimizers_state_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
