"""Distributions. A density's gradient flows to all the tensors that the distribution was made from."""

from typing import Any

from ... import _gw
from .._common import computed, data, new_tensor, nothing
from .transforms import *  # noqa: F403

constraints = _gw.unknown()


class Distribution:
    _tensors: Any = ()
    batch_shape = event_shape = _batch_shape = _event_shape = support = has_rsample = _gw.unknown()
    set_default_validate_args = _validate_sample = nothing
    _extended_shape = data
    sample_n = enumerate_support = new_tensor

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self._tensors = [getattr(x, "_tensors", x) if _is_made_here(x) else x for x in (*args, *kwargs.values())]

    def sample(self, *args: Any, **kwargs: Any) -> Any:
        return _gw.tensor()

    def rsample(self, *args: Any, **kwargs: Any) -> Any:
        return computed("rsample", self._tensors)

    def log_prob(self, value: Any) -> Any:
        return computed("log_prob", self._tensors, value)

    def entropy(self) -> Any:
        return computed("entropy", self._tensors)

    def expand(self, *args: Any, **kwargs: Any) -> Any:
        return self

    def __getattr__(self, name: str) -> Any:
        """The mean, the probabilities and the like."""
        return _gw.compute(name, self._tensors)

    cdf = icdf = log_prob


def _is_made_here(value: Any) -> bool:
    return _gw.is_known(value) and isinstance(value, Distribution)


class Normal(Distribution):
    def __init__(self, loc: Any, scale: Any, validate_args: Any = None) -> None:
        self._tensors = (loc, scale)
        self.loc = loc
        self.scale = scale


class Categorical(Distribution):
    pass


class Independent(Distribution):
    def __init__(self, base_distribution: Any, *args: Any, **kwargs: Any) -> None:
        super().__init__(base_distribution)
        self.base_dist = base_distribution


class TransformedDistribution(Independent):
    def __init__(self, base_distribution: Any, transforms: Any, validate_args: Any = None) -> None:
        super().__init__(base_distribution)
        self.transforms = transforms if isinstance(transforms, list) else [transforms]


class Other(Distribution):
    pass


Bernoulli = Beta = Binomial = Cauchy = Chi2 = Dirichlet = Exponential = Gamma = Geometric = Gumbel = HalfNormal = Other
Laplace = LogNormal = LowRankMultivariateNormal = MixtureSameFamily = Multinomial = MultivariateNormal = Other
NegativeBinomial = OneHotCategorical = OneHotCategoricalStraightThrough = Poisson = RelaxedBernoulli = Other
RelaxedOneHotCategorical = StudentT = Uniform = VonMises = Weibull = Other


def kl_divergence(p: Any, q: Any) -> Any:
    return computed("kl_divergence", p._tensors, q._tensors)


def __getattr__(name: str) -> Any:
    """Its submodules have the same names."""
    return _gw.import_module("torch.distributions") if name[0].islower() else Other
