"""The loader's internals."""
