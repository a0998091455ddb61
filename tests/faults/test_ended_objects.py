"""Every public function refuses an object whose scope has ended, in each place where it takes one."""

import re

LIVE = {
    "gw_tensor *": "floats()",
    "gw_module *": "gw_ddp(layer(), NULL)",
    "gw_optimizer *": "optimizer()",
    "gw_checkpoint *": "gw_checkpoint_new()",
}
VALUES = {"const char *": '"name"', "gw_shape": "GW_SHAPE(2)", "double": "0.5", "int64_t *": "&(int64_t){0}"}
VALUES |= {"double *": "&(double){0}", "gw_function_forward_fn *": "forward", "gw_function_backward_fn *": "backward"}
INDICES = "gw_randint(0, 2, GW_SHAPE(2))"
# Where the function looks at another argument first.
SPECIAL = {"index": INDICES, "indices": INDICES, "bias": "gw_ones(GW_SHAPE(2))", "self": 'gw_module_new("M", 0, 0)'}
SPECIAL |= dict.fromkeys(["running_mean", "running_var"], SPECIAL["bias"])
SHAPES = {"1d": "2, 2, 2", "2d": "2, 2, 2, 2"}

PRELUDE = """\
#include <gradwatch.h>
#include <stdio.h>
static gw_tensor *stale;
static gw_tensor *floats(void) { return gw_ones(GW_SHAPE(2, 2)); }
static gw_tensor *leaf(void) { return gw_set_requires_grad(floats(), true); }
static gw_module *layer(void) { return gw_nn_linear(2, 2, NULL); }
static gw_optimizer *optimizer(void) { return gw_optim_sgd(layer(), 0.1, NULL); }
static gw_tensor *forward(gw_function_ctx *ctx, gw_tensor *const *inputs, void *user) { return gw_clone(inputs[0]); }
static gw_tensor *returns_stale(gw_function_ctx *ctx, gw_tensor *const *inputs, void *user) { return stale; }
static gw_tensor *saves_stale(gw_function_ctx *ctx, gw_tensor *const *inputs, void *user) {
    gw_save_for_backward(ctx, stale);
    return inputs[0];
}
static gw_status backward(gw_function_ctx *ctx, gw_tensor *grad, gw_tensor **grads, void *user) {
    grads[0] = stale;
    return GW_OK;
}
static gw_tensor *module_returns_stale(gw_module *self, gw_tensor *x, void *user) { return stale; }
static gw_loss_options *weighted(gw_tensor *weight, gw_tensor *pos_weight) {
    static gw_loss_options options;
    options = gw_loss_defaults();
    options.weight = weight, options.pos_weight = pos_weight;
    return &options;
}
#define ENDED(make) ({ gw_scope *scope = gw_scope_begin(); __auto_type made = make; gw_scope_end(scope); made; })
#define PROBE(label, call) gw_sum(NULL); gw_check(); call; gw_check(); \\
    printf("%s|%s\\n", label, gw_last_error()); fflush(stdout);
"""
INDIRECT = [
    'gw_function_apply("f", returns_stale, backward, GW_TENSORS(leaf()), NULL)',
    'gw_function_apply("f", saves_stale, backward, GW_TENSORS(leaf()), NULL)',
    'gw_backward(gw_sum(gw_function_apply("f", forward, backward, GW_TENSORS(leaf()), NULL)), 0)',
    'gw_forward(gw_module_new("M", module_returns_stale, NULL), floats())',
    f"gw_cross_entropy(floats(), {INDICES}, weighted(stale, NULL))",
    "gw_cross_entropy(floats(), floats(), weighted(stale, NULL))",
    "gw_binary_cross_entropy(floats(), floats(), weighted(stale, NULL))",
    "gw_binary_cross_entropy_with_logits(floats(), floats(), weighted(NULL, stale))",
]


def value_for(function, kind, name):
    if kind == "gw_tensor *" and (name == "loss" or (name == "weight" and function.endswith("_norm"))):
        return "gw_sum(leaf())" if name == "loss" else SPECIAL["bias"]
    if kind == "gw_tensor *" and function[-2:] in SHAPES and name != "bias":
        return f"gw_ones(GW_SHAPE({SHAPES[function[-2:]]}))"
    if kind in LIVE:
        return SPECIAL.get(name, LIVE[kind])
    if kind.endswith("*const *"):
        return f"&({kind.removesuffix('const *')}){{{LIVE[kind.removesuffix('const *')]}}}"
    return VALUES.get(kind, "NULL" if kind.endswith("*") else "1")


def calls(source_dir):
    for header in sorted((source_dir / "runtime/include/gradwatch").glob("*.h")):
        for function, listed in re.findall(r"^GW_API [^;(]+?(gw_\w+)\(([^;]*)\);", header.read_text(), re.M):
            parameters = [re.fullmatch(r"(.*?) ?(\w+)", part.strip()).groups() for part in listed.split(",")]
            values = [value_for(function, *parameter) for parameter in parameters]
            for place, (kind, _) in enumerate(parameters):
                held = kind.removesuffix("const *")
                if held in LIVE and function != "gw_save_for_backward":
                    ended = f"ENDED({LIVE[held]})" if held == kind else f"&({held}){{ENDED({LIVE[held]})}}"
                    yield f"{function}({', '.join([*values[:place], ended, *values[place + 1 :]])})"


def test_every_function_refuses_what_has_ended(train, source_dir, tmp_path):
    probes = [*calls(source_dir), *INDIRECT]
    body = "".join(f'PROBE("{number}", ({call}))\n' for number, call in enumerate(probes))
    source = tmp_path / "probes.c"
    source.write_text(f"{PRELUDE}int main(void) {{ gw_init(); stale = ENDED(floats());\n{body} gw_shutdown(); }}\n")
    job = train(source, flags=["-DGW_NO_CALL_SITES"], ranks=1)
    answers = dict(line.split("|", 1) for line in job.stdout.splitlines())
    assert len(probes) > 250
    unrefused = {
        call: answers.get(str(n))
        for n, call in enumerate(probes)
        if "after its scope has ended" not in answers.get(str(n), "")
    }
    assert unrefused == {}, job.stderr
