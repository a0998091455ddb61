"""Policies that say where FSDP shards, which does not matter here."""

from ..._common import data

transformer_auto_wrap_policy = size_based_auto_wrap_policy = lambda_auto_wrap_policy = ModuleWrapPolicy = data
