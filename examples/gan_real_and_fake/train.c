/* DCGAN: a generator step, then a discriminator step on a real and a generated batch.
 * It fails: the forward on the generated batch broadcasts the statistics that the one on the real batch saved. */
#include "../common/job.h"
#include "../common/models.h"

enum { BATCH = 8, IMAGE_SIZE = 32 };

typedef struct {
    gw_module *network;
    gw_optimizer *optimizer;
} player;

static player make_player(gw_module *network) {
    gw_adam_options options = gw_adam_defaults();
    options.beta1 = 0.5;
    gw_module *wrapped = gw_ddp(network, NULL);
    return (player){wrapped, gw_optim_adam(wrapped, 2e-4, &options)};
}

static gw_tensor *realism_loss(gw_tensor *scores, bool real) {
    return gw_binary_cross_entropy(scores, gw_full(gw_tensor_shape(scores), real), NULL);
}

static gw_tensor *train_generator(const player *generator, gw_module *discriminator) {
    gw_optim_zero_grad(generator->optimizer);
    gw_tensor *fake = gw_forward(generator->network, gw_randn(GW_SHAPE(BATCH, DCGAN_NOISE, 1, 1)));
    job_check(gw_backward(realism_loss(gw_forward(discriminator, fake), true), 0));
    job_check(gw_optim_step(generator->optimizer));
    return fake;
}

static gw_tensor *train_discriminator(const player *discriminator, gw_tensor *real, gw_tensor *fake) {
    gw_optim_zero_grad(discriminator->optimizer);
    gw_tensor *on_real = realism_loss(gw_forward(discriminator->network, real), true);
    gw_tensor *on_fake = realism_loss(gw_forward(discriminator->network, gw_detach(fake)), false);
    gw_tensor *loss = gw_mul_scalar(gw_add(on_real, on_fake), 0.5);
    job_check(gw_backward(loss, 0));
    job_check(gw_optim_step(discriminator->optimizer));
    return loss;
}

int main(int argc, char **argv) {
    job settings = job_start(argc, argv, (job){.steps = 20, .width = 16});
    player generator = make_player(dcgan_generator(settings.width));
    player discriminator = make_player(dcgan_discriminator(settings.width));

    job_seed_per_rank();
    gw_tensor *real = gw_rand(GW_SHAPE(BATCH, 1, IMAGE_SIZE, IMAGE_SIZE));
    for (int step = 0; step < settings.steps; step++) {
        gw_scope *scope = gw_scope_begin();
        gw_tensor *fake = train_generator(&generator, discriminator.network);
        job_print_loss(step, train_discriminator(&discriminator, real, fake));
        gw_scope_end(scope);
    }
    job_print_parameters(generator.network);
    job_print_parameters(discriminator.network);
    gw_shutdown();
    return 0;
}
