"""AdamW, under the name of its home."""

from . import AdamW as AdamW
