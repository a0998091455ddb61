"""Downloading weights."""

from .._common import data

load_url = data
