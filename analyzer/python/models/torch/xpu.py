"""The job is taken to run on CUDA devices."""


def is_available() -> bool:
    return False
