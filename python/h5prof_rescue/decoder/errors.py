"""Why a chunk was not decoded."""


class ChunkError(Exception):
    """Any of the causes below."""


class WrongChecksum(ChunkError):
    def __init__(self):
        super().__init__("the chunk is damaged: its checksum is wrong")


class Newer(ChunkError):
    def __init__(self, version):
        super().__init__(f"the chunk has format version {version}, newer than this decoder")


class Malformed(ChunkError):
    def __init__(self, fault):
        super().__init__(f"the chunk is malformed: {fault}")
        self.fault = fault


class WrongSize(ChunkError):
    def __init__(self, size, expected):
        super().__init__(f"the chunk holds {size} bytes, not {expected}")
        self.size = size


class NeedsZfp(ChunkError):
    def __init__(self):
        super().__init__("the chunk is a zfp array, which needs libzfp: read it with the plugin")


def require(condition, fault):
    """A rule of the format. test/golden/rejected/malformed has a chunk named after each fault."""
    if not condition:
        raise Malformed(fault)


def check_size(size, expected):
    if expected is not None and size != expected:
        raise WrongSize(size, expected)
