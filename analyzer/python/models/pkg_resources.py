from .packaging.version import Version

parse_version = Version
