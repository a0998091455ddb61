"""Collation."""

from .. import default_collate as default_collate
