"""Downloading weights. A model from `load` is unseen code."""

from ._common import data

load_state_dict_from_url = download_url_to_file = get_dir = set_dir = data
