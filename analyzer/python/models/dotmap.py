from .addict import Dict

DotMap = Dict
