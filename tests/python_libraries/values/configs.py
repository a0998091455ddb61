import dataclasses

import hydra
import ml_collections
from omegaconf import DictConfig, OmegaConf
from yacs.config import CfgNode


def keywords(**values):
    return values


base = OmegaConf.create({"size": 2, "net": {"width": "${size}", "same": "${.width}", "name": "w${size}"}})
merged = OmegaConf.merge(base, OmegaConf.from_dotlist(["size=4", "net.on=true"]))
assert (base.net.width, merged.net.width, merged.net.same, merged.net.name, merged.net.on) == (2, 4, 4, "w4", True)
assert keywords(**base.net) == {"width": 2, "same": 2, "name": "w2"}
assert OmegaConf.to_container(base, resolve=True)["net"]["name"] == "w2"
assert OmegaConf.select(base, "net.absent", default=1) == 1 and base.get("absent") is None
assert isinstance(base.net, DictConfig) and OmegaConf.load("configs/model/small.yaml").depth == 2


@dataclasses.dataclass
class Schema:
    depth: int = 1


assert OmegaConf.structured(Schema).depth == 1

with hydra.initialize(version_base=None, config_path="configs"):
    plain = hydra.compose("train")
    chosen = hydra.compose("train", ["experiment=big", "width=3", "+extra.on=true"])
assert (plain.name, plain.model.width, plain.teacher.width, plain.teacher.depth) == ("run_2", 8, 64, 2)
assert (chosen.name, chosen.model.width, chosen.width, chosen.extra.on) == ("run_5", 64, 3, True)
assert "experiment" not in plain and "defaults" not in plain
assert hydra.utils.instantiate(plain.model).size == (2, 8)
assert hydra.utils.instantiate(plain.model, inner=plain.teacher).inner.size == (2, 64)
assert hydra.utils.instantiate(plain.model, _partial_=True)(depth=9).size == (9, 8)

defaults = CfgNode(new_allowed=True)
defaults.SOLVER = CfgNode({"STEPS": 1})
node = defaults.clone()
node.merge_from_file("configs/model/small.yaml")
node.merge_from_list(["SOLVER.STEPS", "5"])
node.freeze()
assert (node.depth, node.SOLVER.STEPS, defaults.SOLVER.STEPS) == (2, 5, 1)

settings = ml_collections.ConfigDict({"net": {"a": 1}})
settings.update({"net": {"b": 2}})
assert settings.to_dict() == {"net": {"a": 1, "b": 2}}
