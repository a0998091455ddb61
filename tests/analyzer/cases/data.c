/* Conditions on clocks, and on data that differs by rank. */
#include "cases.h"

#include <math.h>
#include <sys/time.h>
#include <time.h>

static gw_module *linear(void) {
    return gw_ddp(gw_nn_linear(4, 4, NULL), NULL);
}

static void seed_each_rank(void) {
    gw_seed(100 + gw_rank());
}

static gw_tensor *averaged(gw_tensor *x) {
    return gw_all_reduce_(gw_clone(gw_detach(x)), GW_REDUCE_AVG);
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + 1e-9 * time.tv_nsec;
}

static bool agreed(bool wish) {
    return gw_item(gw_broadcast_(gw_full(GW_SHAPE(1), wish), 0)) > 0;
}

void a_spike_is_skipped(void) {
    gw_module *model = linear();
    seed_each_rank();
    for (int step = 0; step < 1000; step++) {
        gw_tensor *loss = LOSS(model);
        if (gw_item(loss) < 10) {
            gw_backward(loss, 0); // expect: GW007
        }
    }
}

void all_ranks_have_the_same_data(void) {
    gw_module *model = linear();
    gw_seed(100);
    for (int step = 0; step < 1000; step++) {
        gw_tensor *loss = LOSS(model);
        if (gw_item(loss) < 10) {
            gw_backward(loss, 0);
        }
    }
}

void the_seed_is_made_equal_again(void) {
    seed_each_rank();
    gw_module *model = gw_nn_linear(4, 4, NULL);
    gw_module_add_buffer(model, "noise", batch());
    model = gw_ddp(model, NULL);
    gw_seed(7);
    if (gw_item(gw_add(LOSS(model), gw_sum(gw_module_buffer(model, "noise")))) < 10) {
        gw_barrier();
    }
}

void the_loss_is_averaged_first(void) {
    gw_module *model = linear();
    seed_each_rank();
    for (int step = 0; step < 1000; step++) {
        gw_tensor *loss = LOSS(model);
        if (gw_item(averaged(loss)) < 10) {
            gw_backward(loss, 0);
        }
    }
}

void the_average_is_copied_back(void) {
    seed_each_rank();
    gw_tensor *metric = gw_sum(batch());
    gw_copy_(metric, averaged(metric));
    if (gw_item(metric) < 10 || gw_item(gw_sum(gw_all_gather(batch()))) > 0) {
        gw_barrier();
    }
}

void a_bad_loss_ends_the_job(void) {
    gw_module *model = linear();
    seed_each_rank();
    double best = INFINITY;
    for (int step = 0; step < 1000; step++) {
        gw_tensor *loss = LOSS(model);
        double value = gw_item(loss);
        if (!isfinite(value)) {
            exit(1);
        }
        if (value < best) {
            best = value;
            printf("%f\n", best);
        }
        gw_backward(loss, 0);
    }
}

void each_rank_stops_early_by_itself(void) {
    gw_module *model = linear();
    seed_each_rank();
    double best = INFINITY;
    for (int epoch = 0, patience = 0; epoch < 90 && patience < 2; epoch++) {
        double total = 0;
        for (int step = 0; step < 500; step++) {
            gw_tensor *loss = LOSS(model);
            gw_backward(loss, 0); // expect: GW007
            total += gw_item(loss);
        }
        patience = total / 500 < best ? 0 : patience + 1;
        best = fmin(best, total / 500);
    }
}

void the_shard_is_a_slice(void) {
    gw_module *model = linear();
    gw_tensor *shard = gw_slice(batch(), 0, gw_rank(), gw_rank() + 1, 1);
    float metric;
    gw_to_floats(gw_sum(gw_forward(model, shard)), &metric, 1);
    if (metric < 1) {
        gw_barrier(); // expect: GW007
    }
}

static gw_tensor *read_shard(int number, int *count) {
    char path[64];
    float rows[12];
    snprintf(path, sizeof path, "shard%d.bin", number);
    FILE *file = fopen(path, "rb");
    if (!file || fread(count, sizeof *count, 1, file) != 1 || fread(rows, sizeof rows, 1, file) != 1) {
        exit(1);
    }
    return gw_from_floats(rows, GW_SHAPE(3, 4));
}

void the_file_comes_from_the_rank(void) {
    int count;
    if (gw_item(gw_sum(read_shard(0, &count))) < 1) {
        gw_barrier();
    }
    gw_tensor *x = read_shard(gw_rank(), &count);
    if (count > 5) {
        gw_barrier();
    }
    if (gw_item(gw_sum(x)) < 1) {
        gw_barrier(); // expect: GW007
    }
}

void rows_are_picked_by_rank(void) {
    static float data[4096];
    float row[4];
    fread(data, sizeof data, 1, stdin);
    for (int i = 0; i < 4; i++) {
        row[i] = data[(gw_world_size() + gw_rank()) * 4 + i];
    }
    if (gw_item(gw_sum(gw_from_floats(row, GW_SHAPE(4)))) < 1) {
        gw_barrier(); // expect: GW007
    }
}

void a_time_limit(void) {
    gw_module *model = linear();
    for (time_t start = time(NULL); difftime(time(NULL), start) < 3600;) {
        gw_backward(LOSS(model), 0); // expect: GW007
    }
}

void a_checkpoint_every_few_minutes(void) {
    gw_module *model = linear();
    double last = now();
    for (int step = 0; step < 1000; step++) {
        gw_backward(LOSS(model), 0);
        if (now() - last > 600) {
            gw_barrier(); // expect: GW007
            last = now();
        }
    }
}

void one_rank_looks_at_the_clock(void) {
    gw_module *model = linear();
    double start = now();
    for (int step = 0; step < 1000 && !agreed(now() - start > 600); step++) {
        struct timeval time;
        gettimeofday(&time, NULL);
        gw_backward(LOSS(model), 0);
        if (time.tv_usec < 10) {
            puts("still here");
        }
    }
}

void only_one_rank_knows_where_to_start(const char *text) {
    gw_module *model = linear();
    int start = gw_rank() == 0 ? atoi(text) : 0;
    for (int step = start; step < 5000; step++) {
        gw_backward(LOSS(model), 0); // expect: GW007
    }
}
