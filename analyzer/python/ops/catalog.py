"""The ops to probe, each with its parameters in positional order and a usual value for each.

Parameters after the last that matters to autograd are left out. An op whose behaviour depends on an option is a
function in ../models/torch, which chooses among cases such as "F.batch_norm:train" and "F.batch_norm:eval".
"""

from samples import (
    DEFAULT,
    ENTRIES,
    Complex,
    Constant,
    Definite,
    Either,
    Floats,
    Indices,
    Mask,
    Positive,
    Rest,
    Signed,
    ops,
)

__all__ = ["ENTRIES"]

X = Floats()
ROW = Floats(4)
BATCH = Floats(4, 4, 4)
IMAGES = Floats(2, 4, 4, 4)
VOLUMES = Floats(2, 4, 4, 4, 4)
SPATIAL = {1: BATCH, 2: IMAGES, 3: VOLUMES}
OPERAND = Either(X, 2.0)
SQUARE = Definite()

# Elementwise

ops(
    """abs=absolute=__abs__ neg=negative=__neg__ positive=__pos__ acos=arccos asin=arcsin atan=arctan asinh=arcsinh
    atanh=arctanh acosh=arccosh cos cosh sin sinh sinc tan tanh exp exp2 expm1 log log2 log10 log1p logit sqrt rsqrt
    square reciprocal sigmoid=expit erf erfc erfinv erfcx lgamma=gammaln digamma=psi i0 i0e i1 i1e ndtr ndtri log_ndtr
    entr ceil floor round trunc=fix frac sign sgn deg2rad rad2deg nan_to_num angle clone
    isnan isinf isfinite isneginf isposinf isreal signbit logical_not""",
    input=X,
)
ops(
    """add=__add__=__radd__=__iadd__ sub=subtract=__sub__=__isub__ rsub=__rsub__ mul=multiply=__mul__=__rmul__=__imul__
    div=divide=true_divide=__truediv__=__itruediv__ __rtruediv__ floor_divide=__floordiv__=__ifloordiv__ __rfloordiv__
    remainder=__mod__=__imod__ __rmod__ fmod xlogy xlog1py copysign
    eq=__eq__ ne=not_equal=__ne__ lt=less=__lt__ le=less_equal=__le__ gt=greater=__gt__ ge=greater_equal=__ge__""",
    input=X,
    other=OPERAND,
)
ops("pow=__pow__=__ipow__", input=X, exponent=OPERAND)
ops("__rpow__", input=X, other=2.0)
ops(
    """maximum minimum fmax fmin atan2=arctan2 hypot logaddexp logaddexp2 isclose allclose equal logical_and logical_or
    logical_xor kron dist""",
    input=X,
    other=X,
)
ops("bitwise_not=__invert__", input=Mask())
ops(
    """bitwise_and=__and__=__rand__=__iand__ bitwise_or=__or__=__ror__=__ior__ bitwise_xor=__xor__=__rxor__=__ixor__
    bitwise_left_shift=__lshift__=__ilshift__ bitwise_right_shift=__rshift__=__irshift__""",
    input=Indices(),
    other=Either(Indices(), 1),
)
ops("clamp=clip", input=X, min=Either(0.3, X), max=Either(0.7, X))
ops("clamp_min", input=X, min=Either(0.3, X))
ops("clamp_max", input=X, max=Either(0.7, X))
ops("lerp", input=X, end=X, weight=Either(0.3, X))
ops("addcmul addcdiv", input=X, tensor1=X, tensor2=X)
ops("torch.where", condition=Mask(), input=OPERAND, other=X)
ops("Tensor.where", input=X, condition=Mask(), other=X)
ops("masked_fill", input=X, mask=Mask(), value=0.5)
ops("masked_select", input=X, mask=Mask())
ops("masked_scatter", input=X, mask=Mask(), source=X)
ops("complex", real=X, imag=X)
ops("polar", abs=X, angle=X)
ops("view_as_complex", input=Floats(4, 2))
ops("view_as_real torch.real torch.imag conj", input=Complex())

# Reductions

ops("sum nansum mean nanmean prod std var std_mean var_mean amax amin", input=X, dim=Either(DEFAULT, 1))
ops("norm", input=X, p=Either(DEFAULT, DEFAULT, 2), dim=Either(DEFAULT, 1, 1))
ops("max min median nanmedian trace argmax argmin count_nonzero", input=X)
ops("torch.max:dim torch.min:dim torch.median:dim torch.nanmedian:dim", input=X, dim=1)
ops("all any", input=Mask())
ops("logsumexp cumsum cumprod logcumsumexp cummax cummin softmax log_softmax F.softmin mode", input=X, dim=1)
ops("sort argsort diff nonzero argwhere", input=X)
ops("topk kthvalue", input=X, k=2)
ops("quantile", input=X, q=0.5)
ops("renorm", input=X, p=2, dim=0, maxnorm=0.5)
ops("cov corrcoef", input=X)
ops("bincount", input=Indices(4))
ops("histc", input=Constant())
ops("bucketize", input=Constant(), boundaries=Constant(4))
ops("torch.searchsorted", sorted_sequence=Constant(4), input=Constant())
ops("isin", elements=Indices(), test_elements=Indices(4))

# Matrices

ops(
    "matmul=__matmul__=torch.linalg.matmul",
    input=Either(X, BATCH, BATCH, IMAGES),
    other=Either(X, X, BATCH, IMAGES),
)
ops("__rmatmul__ inner", input=X, other=X)
ops("mm", input=X, mat2=X)
ops("bmm", input=BATCH, mat2=BATCH)
ops("mv", input=X, vec=ROW)
ops("dot vdot", input=ROW, tensor=ROW)
ops("outer=ger", input=ROW, vec2=ROW)
ops("addmm", input=X, mat1=X, mat2=X)
ops("addmv", input=ROW, mat=X, vec=ROW)
ops("addr", input=X, vec1=ROW, vec2=ROW)
ops("baddbmm", input=BATCH, batch1=BATCH, batch2=BATCH)
ops("addbmm", input=X, batch1=BATCH, batch2=BATCH)
ops("tensordot", a=X, b=X, dims=1)
ops("cross=torch.linalg.cross", input=Floats(4, 3), other=Floats(4, 3))
ops("torch.einsum:two", equation="bij,bjk->bik", first=BATCH, second=BATCH)
ops("cdist", x1=Either(X, Floats(30, 4)), x2=X)
ops("pdist matrix_exp=torch.linalg.matrix_exp pinverse=torch.linalg.pinv", input=X)
ops("inverse=torch.linalg.inv det=torch.linalg.det logdet slogdet=torch.linalg.slogdet", input=SQUARE)
ops("torch.linalg.cholesky torch.linalg.eigh torch.linalg.eigvalsh torch.linalg.qr", input=SQUARE)
ops("svd torch.linalg.svd torch.linalg.svdvals torch.linalg.matrix_rank", input=SQUARE)
ops("torch.linalg.norm torch.linalg.vector_norm torch.linalg.matrix_norm", input=X)
ops("matrix_power=torch.linalg.matrix_power", input=X, n=Either(2, 3))
ops("torch.linalg.solve", A=SQUARE, B=X)
ops("cholesky_solve", input=X, input2=SQUARE)
ops("torch.fft.fft torch.fft.fft2 torch.fft.fftn torch.fft.rfft torch.fft.rfft2 torch.fft.rfftn", input=X)
ops("torch.fft.ifft torch.fft.ifft2 torch.fft.ifftn torch.fft.irfft torch.fft.irfft2 torch.fft.irfftn", input=Complex())
ops("torch.fft.fftshift torch.fft.ifftshift", input=X)

# Views and copies

ops("Tensor.view reshape", input=X, shape=Rest([2, 8]))
ops("Tensor.view_as Tensor.reshape_as", input=X, other=Floats(16))
ops("expand=broadcast_to", input=Floats(4, 1), size=Rest([4, 4]))
ops("expand_as", input=Floats(4, 1), other=X)
ops("flatten ravel contiguous t adjoint diagonal atleast_1d atleast_2d atleast_3d", input=X)
ops("squeeze", input=Floats(4, 1, 4))
ops("unsqueeze", input=X, dim=0)
ops("unflatten", input=X, dim=1, sizes=(2, 2))
ops("transpose=swapaxes=swapdims", input=X, dim0=0, dim1=1)
ops("movedim=moveaxis", input=X, source=0, destination=1)
ops("permute", input=X, dims=Rest([1, 0]))
ops("narrow", input=X, dim=1, start=1, length=2)
ops("select", input=X, dim=1, index=1)
ops("Tensor.unfold", input=X, dimension=1, size=2, step=1)
ops("as_strided", input=X, size=(2, 2), stride=(1, 2))
ops("split", tensor=X, split_size_or_sections=2, dim=1)
ops("split_with_sizes", input=X, split_sizes=[1, 3], dim=1)
ops("chunk", input=X, chunks=2, dim=1)
ops("tensor_split", input=X, sections=2, dim=1)
ops("hsplit vsplit", input=X, sections=2)
ops("unbind", input=X, dim=1)
ops("cat=concat=concatenate stack hstack vstack=row_stack dstack column_stack", tensors=[X, X])
ops("block_diag cartesian_prod", tensors=Rest(ROW, ROW))
ops("Tensor.repeat tile", input=X, repeats=Rest([2, 2]))
ops("repeat_interleave", input=X, repeats=2)
ops("flip", input=X, dims=Rest([0]))
ops("roll", input=X, shifts=1)
ops("fliplr flipud rot90 tril triu diag_embed", input=X)
ops("diag diagflat", input=ROW)

# Indexing. The evaluator turns `t[i]` and `t[i] = v` into the first four.

ops("Tensor.__getitem__", input=X, index=(slice(None), slice(1, 3)))
ops("Tensor.index", input=X, index=Either(Indices(4), Mask()))
ops("Tensor.__setitem__", input=X, index=0, value=Either(ROW, 2.0))
ops("Tensor.index_put_=Tensor.index_put", input=X, index=(Indices(4),), value=X)
ops("gather", input=X, dim=1, index=Indices())
ops("index_select", input=X, dim=1, index=Indices(4))
ops("take", input=X, index=Indices(4))
ops("take_along_dim", input=X, indices=Indices(), dim=1)
ops("scatter", input=X, dim=1, index=Indices(), src=OPERAND)
ops("scatter_add", input=X, dim=1, index=Indices(), src=X)
ops("scatter_reduce", input=X, dim=1, index=Indices(), src=X, reduce=Either("sum", "amax"))
ops("index_add index_copy", input=X, dim=0, index=Indices(4), source=X)
ops("index_fill", input=X, dim=0, index=Indices(2), value=0.5)

# Filling

ops("Tensor.copy_", input=X, src=X)
ops("Tensor.fill_ Tensor.fill_diagonal_", input=X, value=0.5)
ops("Tensor.zero_ Tensor.normal_ Tensor.uniform_ Tensor.exponential_ Tensor.random_ Tensor.bernoulli_", input=X)
ops("Tensor.log_normal_ Tensor.cauchy_", input=X)
ops("torch.bernoulli=Tensor.bernoulli poisson", input=Constant())
ops("multinomial", input=X, num_samples=2)

# Activations

ops("relu F.relu6 selu F.silu F.mish F.hardswish F.hardsigmoid", input=X, inplace=DEFAULT)
ops("leaky_relu", input=X, negative_slope=DEFAULT, inplace=DEFAULT)
ops("elu celu", input=X, alpha=DEFAULT, inplace=DEFAULT)
ops("hardtanh", input=X, min_val=0.3, max_val=0.7, inplace=DEFAULT)
ops("threshold", input=X, threshold=0.5, value=0.0, inplace=DEFAULT)
ops("rrelu", input=X, lower=DEFAULT, upper=DEFAULT, training=DEFAULT, inplace=DEFAULT)
ops("gelu softplus softsign softshrink hardshrink tanhshrink logsigmoid glu F.normalize", input=X)
ops("gumbel_softmax", logits=X, tau=1.0, hard=Either(False, True))
ops("prelu", input=Signed(), weight=Floats(1))
ops("F.dropout F.dropout2d", input=IMAGES, p=0.5, training=True, inplace=DEFAULT)

# Layers

ops("linear", input=Either(X, BATCH), weight=X, bias=ROW)
ops("bilinear", input1=X, input2=X, weight=BATCH, bias=ROW)
ops("F.embedding", input=Indices(), weight=X)
ops("F.embedding_bag", input=Indices(), weight=X)
ops("one_hot", input=Indices())
ops("F.layer_norm=torch.layer_norm", input=X, normalized_shape=(4,), weight=ROW, bias=ROW)
ops("F.rms_norm=torch.rms_norm", input=X, normalized_shape=(4,), weight=ROW)
ops("F.group_norm=torch.group_norm", input=IMAGES, num_groups=2, weight=ROW, bias=ROW)
STATISTICS = {"running_mean": Constant(4), "running_var": Constant(4)}
ops("F.batch_norm:train", input=Either(X, IMAGES), **STATISTICS, weight=ROW, bias=ROW, training=True)
ops("F.batch_norm:eval", input=Either(X, IMAGES), **STATISTICS, weight=ROW, bias=ROW)
ops("F.instance_norm", input=IMAGES, running_mean=None, running_var=None, weight=ROW, bias=ROW)
ops("local_response_norm", input=IMAGES, size=2)
ops("F.pad", input=IMAGES, pad=(1, 1, 1, 1), mode=Either("constant", "reflect", "replicate"))
ops("F.interpolate=F.upsample", input=IMAGES, size=8, scale_factor=None, mode=Either("nearest", "bilinear"))
ops("F.upsample_nearest F.upsample_bilinear", input=IMAGES, size=8)
ops("grid_sample", input=IMAGES, grid=Floats(2, 4, 4, 2))
ops("affine_grid", theta=Floats(2, 2, 3), size=(2, 4, 4, 4))
ops("pixel_shuffle pixel_unshuffle", input=IMAGES, factor=2)
ops("F.unfold", input=IMAGES, kernel_size=2)
ops("F.fold", input=BATCH, output_size=(3, 3), kernel_size=2)
ops("scaled_dot_product_attention", query=IMAGES, key=IMAGES, value=IMAGES, attn_mask=None, dropout_p=Either(0.0, 0.1))
for rank, batch in SPATIAL.items():
    ops(f"conv{rank}d conv_transpose{rank}d", input=batch, weight=Floats(4, 4, *[3] * rank), bias=ROW)
    ops(f"avg_pool{rank}d F.max_pool{rank}d", input=batch, kernel_size=2)
    ops(f"adaptive_avg_pool{rank}d F.adaptive_max_pool{rank}d", input=batch, output_size=Either(1, 2))
    ops(f"lp_pool{rank}d", input=batch, norm_type=2, kernel_size=2)
    ops(f"max_unpool{rank}d", input=batch, indices=Indices(*batch.shape), kernel_size=2)

# Losses

REDUCTION = {"size_average": DEFAULT, "reduce": DEFAULT, "reduction": DEFAULT}
ops("F.mse_loss F.l1_loss F.smooth_l1_loss F.huber_loss F.poisson_nll_loss", input=X, target=X)
ops("F.kl_div", input=X, target=X, **REDUCTION, log_target=Either(False, True))
ops("F.binary_cross_entropy", input=X, target=X, weight=Constant())
ops("F.binary_cross_entropy_with_logits", input=X, target=X, weight=Constant(), **REDUCTION, pos_weight=Constant(4))
ops("F.soft_margin_loss F.hinge_embedding_loss F.multilabel_soft_margin_loss", input=X, target=Constant())
ops("F.cross_entropy", input=X, target=Either(Indices(4), X), weight=Constant(4))
ops("F.nll_loss", input=X, target=Indices(4), weight=Constant(4))
ops("F.multi_margin_loss", input=X, target=Indices(4))
ops("F.multilabel_margin_loss", input=X, target=Indices())
ops("F.gaussian_nll_loss", input=X, target=X, var=X)
ops("F.margin_ranking_loss", input1=ROW, input2=ROW, target=Constant(4))
ops("F.cosine_embedding_loss", input1=X, input2=X, target=Positive(4))
ops("F.triplet_margin_loss F.triplet_margin_with_distance_loss", anchor=X, positive=X, negative=X)
ops("cosine_similarity pairwise_distance", x1=X, x2=X)
