/* Conditions on clocks, and on data that differs by rank. */
#include "cases.h"

#include <fcntl.h>
#include <math.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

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

gw_tensor *load_shard(int rank);

void hits_are_counted_on_each_rank(void) {
    seed_each_rank();
    float scores[1000];
    gw_to_floats(batch(), scores, 1000);
    int hits = 0;
    for (int i = 0; i < 1000; i++) {
        if (scores[i] > 0) {
            hits++;
        }
    }
    if (hits > 900) {
        gw_barrier(); // expect: GW007
    }
}

void hits_are_summed_over_the_ranks(void) {
    gw_module *model = linear();
    seed_each_rank();
    double best = 0;
    int bad = 0;
    gw_optimizer *optimizer = gw_optim_sgd(model, .1, NULL);
    for (int epoch = 0; epoch < 50; epoch++) {
        double t0 = clock(), run = 0;
        for (int step = 0; step < 100; step++) {
            gw_tensor *loss = LOSS(model);
            gw_backward(loss, 0);
            run = .9 * run + .1 * gw_item(loss);
            if (gw_item(loss) > 2 * run) {
                printf("spike");
            }
            if (gw_item(gw_clip_grad_norm_(model, 1)) > 100) {
                continue;
            }
            gw_optim_step(optimizer);
            if (clock() - t0 > 1e6 && gw_rank() == 0) {
                puts("x");
                t0 = clock();
            }
        }
        float totals[2] = {0, 0};
        for (int step = 0; step < 100; step++) {
            totals[0] += gw_item(LOSS(gw_ddp_module(model))) > 0;
            totals[1]++;
        }
        gw_to_floats(gw_all_reduce_(gw_from_floats(totals, GW_SHAPE(2)), GW_REDUCE_SUM), totals, 2);
        if (totals[0] / totals[1] > best) {
            best = totals[0] / totals[1];
            bad = 0;
            gw_barrier();
        } else if (++bad > 3) {
            break;
        }
    }
}

void episodes_differ_in_length(void) {
    gw_module *model = linear();
    seed_each_rank();
    gw_optimizer *optimizer = gw_optim_sgd(model, .1, NULL);
    for (int ep = 0; ep < 100; ep++) {
        gw_tensor *loss = LOSS(model);
        for (int t = 0; t < 20 && gw_item(loss) < 4; t++) {
            loss = gw_add(loss, LOSS(model));
        }
        gw_optim_zero_grad(optimizer);
        gw_backward(loss, 0);
        gw_optim_step(optimizer);
    }
}

void both_branches_train(void) {
    gw_module *model = parallel();
    seed_each_rank();
    gw_optimizer *optimizer = gw_optim_sgd(model, .1, NULL);
    for (int step = 0; step < 1000; step++) {
        gw_tensor *loss = LOSS(model);
        if (gw_item(loss) > 5) {
            gw_backward(gw_mul_scalar(loss, 0), 0);
        } else {
            gw_backward(loss, 0);
        }
        gw_optim_step(optimizer);
    }
}

void a_bad_batch_is_skipped_by_all(void) {
    gw_module *model = parallel();
    seed_each_rank();
    gw_optimizer *optimizer = gw_optim_sgd(model, .1, NULL);
    for (int step = 0; step < 1000; step++) {
        gw_tensor *loss = LOSS(model);
        gw_tensor *bad = gw_full(GW_SHAPE(1), isnan(gw_item(loss)) ? 1 : 0);
        gw_all_reduce_(bad, GW_REDUCE_SUM);
        if (gw_item(bad) > 0) {
            continue;
        }
        gw_backward(loss, 0);
        gw_optim_step(optimizer);
    }
}

void a_bad_batch_is_skipped_by_one(void) {
    gw_module *model = linear();
    seed_each_rank();
    for (int step = 0; step < 1000; step++) {
        gw_tensor *loss = LOSS(model);
        if (isnan(gw_item(loss))) {
            continue;
        }
        gw_backward(loss, 0); // expect: GW007
    }
}

void the_shard_is_mapped(void) {
    gw_module *model = linear();
    char path[99];
    sprintf(path, "d%d", gw_rank());
    float *data = mmap(0, 1 << 20, PROT_READ, MAP_SHARED, open(path, O_RDONLY), 0);
    for (int step = 0; step < 1000; step++) {
        gw_tensor *loss = gw_sum(gw_forward(model, gw_from_floats(data + step * 32, GW_SHAPE(8, 4))));
        if (gw_item(loss) > 1) {
            continue;
        }
        gw_backward(loss, 0); // expect: GW007
    }
}

void the_batch_starts_at_the_rank(int n) {
    gw_module *model = linear();
    float *data = malloc(n * 4);
    fread(data, 4, n, stdin);
    for (int step = 0; step < 1000; step++) {
        gw_tensor *loss =
            gw_sum(gw_forward(model, gw_from_floats(data + (step * gw_world_size() + gw_rank()) * 32, GW_SHAPE(8, 4))));
        if (gw_item(loss) > 1) {
            continue;
        }
        gw_backward(loss, 0); // expect: GW007
    }
}

void the_seed_is_broadcast(void) {
    gw_module *model = linear();
    int64_t seed = time(NULL);
    gw_to_int64s(gw_broadcast_(gw_from_int64s(&seed, GW_SHAPE(1)), 0), &seed, 1);
    gw_seed(seed);
    if (gw_item(LOSS(model)) > 1) {
        gw_barrier();
    }
}

void ranks_wait_for_a_file(void) {
    gw_module *model = linear();
    time_t t = time(0);
    while (access("f", 0) != 0) {
        if (time(0) - t > 60) {
            exit(1);
        }
        sleep(1);
    }
    for (int step = 0; step < 100; step++) {
        gw_backward(LOSS(model), 0);
    }
}

void unseen_code_loads_the_shard(void) {
    gw_module *model = linear();
    gw_tensor *loss = gw_sum(gw_forward(model, load_shard(gw_rank())));
    if (gw_item(loss) < 1) {
        gw_backward(loss, 0); // expect: GW007
    }
}

void the_process_id_is_the_seed(void) {
    gw_module *model = linear();
    gw_seed(getpid());
    gw_tensor *loss = LOSS(model);
    if (gw_item(loss) < 1) {
        gw_backward(loss, 0); // expect: GW007
    }
}

void the_process_id_stays_the_same(void) {
    pid_t parent = getpid();
    if (getpid() == parent) {
        gw_barrier();
    }
}

void each_generator_has_its_own_seed(void) {
    srand(1);
    srand48(gw_rank());
    if (rand() % 2) {
        gw_barrier();
    }
    if (drand48() < 0.5) {
        gw_all_reduce_(batch(), GW_REDUCE_SUM); // expect: GW007
    }
}

void a_generators_state_is_a_variable(void) {
    unsigned shared = 1;
    unsigned own = gw_rank();
    rand_r(&own);
    if (rand_r(&shared) % 2) {
        gw_barrier();
    }
    if (rand_r(&own) % 2) {
        gw_all_reduce_(batch(), GW_REDUCE_SUM); // expect: GW007
    }
}
