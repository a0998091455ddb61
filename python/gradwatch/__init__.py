"""gradwatch for PyTorch jobs. Modules whose names begin with an underscore are private; `_session` has their map."""
