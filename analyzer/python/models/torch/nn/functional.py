"""torch.nn.functional: the op table, and the functions whose options decide what they save or write."""

from typing import Any

from ... import _gw
from .._common import autocast_op, computed, op, op_or_unseen

linear = autocast_op("F", "linear")
conv1d = autocast_op("F", "conv1d")
conv2d = autocast_op("F", "conv2d")
conv3d = autocast_op("F", "conv3d")
conv_transpose1d = autocast_op("F", "conv_transpose1d")
conv_transpose2d = autocast_op("F", "conv_transpose2d")
conv_transpose3d = autocast_op("F", "conv_transpose3d")
relu = op("F.relu")
layer_norm = op("F.layer_norm")


def batch_norm(
    input: Any,
    running_mean: Any,
    running_var: Any,
    weight: Any = None,
    bias: Any = None,
    training: Any = False,
    momentum: Any = 0.1,
    eps: Any = 1e-5,
) -> Any:
    if not training:
        return op("F.batch_norm:eval")(input, running_mean, running_var, weight, bias)
    # A momentum of zero is the usual way to freeze the statistics.
    if not (_gw.is_known(momentum) and momentum == 0):
        _gw.write((running_mean, running_var), "running_stats", False)
    return op("F.batch_norm:train")(input, running_mean, running_var, weight, bias)


def instance_norm(
    input: Any,
    running_mean: Any = None,
    running_var: Any = None,
    weight: Any = None,
    bias: Any = None,
    use_input_stats: Any = True,
    momentum: Any = 0.1,
    eps: Any = 1e-5,
) -> Any:
    if use_input_stats:
        _gw.write((running_mean, running_var), "running_stats")
    return op("F.instance_norm")(input, None, None, weight, bias)


def dropout(input: Any, p: Any = 0.5, training: Any = True, inplace: Any = False) -> Any:
    """With nothing to drop it returns its input. An unknown rate is taken for the case that cannot accuse."""
    if not training or (p == 0 if _gw.is_known(p) else inplace):
        return input
    return op("F.dropout")(input, inplace=inplace)


dropout1d = dropout2d = dropout3d = alpha_dropout = feature_alpha_dropout = dropout


def embedding(input: Any, weight: Any, padding_idx: Any = None, max_norm: Any = None, *args: Any, **kwargs: Any) -> Any:
    if _gw.is_known(max_norm) and max_norm is not None:
        _gw.write(weight)
    return op("F.embedding")(input, weight)


def embedding_bag(input: Any, weight: Any, *args: Any, per_sample_weights: Any = None, **kwargs: Any) -> Any:
    bags = op("F.embedding_bag")(input, weight)
    if per_sample_weights is None:
        return bags
    # Backward reads only the rows in the bags, so a write to the table may well be harmless.
    return bags + _gw.compute("embedding_bag", per_sample_weights, checks=weight)


def ctc_loss(log_probs: Any, *args: Any, **kwargs: Any) -> Any:
    return computed("ctc_loss", log_probs)


def attend(inputs: Any, in_weight: Any, in_bias: Any, out_weight: Any, out_bias: Any) -> Any:
    """Multi-head attention's output and weights. Whether it saves its inputs or copies depends on their layout."""
    scores = computed("attention", linear(_gw.compute("attention", inputs), in_weight, in_bias))
    return linear(scores, out_weight, out_bias), scores.clone()


def multi_head_attention_forward(
    query: Any,
    key: Any,
    value: Any,
    embed_dim_to_check: Any,
    num_heads: Any,
    in_proj_weight: Any,
    in_proj_bias: Any,
    bias_k: Any,
    bias_v: Any,
    add_zero_attn: Any,
    dropout_p: Any,
    out_proj_weight: Any,
    out_proj_bias: Any,
    *args: Any,
    **options: Any,
) -> Any:
    inputs = (query, key, value, bias_k, bias_v, args, options)
    return attend(inputs, in_proj_weight, in_proj_bias, out_proj_weight, out_proj_bias)


def _max_pool(name: str) -> Any:
    def call(input: Any, *args: Any, return_indices: Any = False, **kwargs: Any) -> Any:
        output = op(name)(input)
        return (output, _gw.tensor()) if return_indices else output

    return call


def __getattr__(name: str) -> Any:
    return _max_pool("F." + name) if "max_pool" in name and op("F." + name) else op_or_unseen("F." + name)
