"""A slow decoder of h5prof chunks that follows docs/formats/chunks.md, one module to a section."""

from .chunk import decode
from .errors import ChunkError, Malformed, NeedsZfp, Newer, WrongChecksum, WrongSize

__all__ = ["ChunkError", "Malformed", "NeedsZfp", "Newer", "WrongChecksum", "WrongSize", "decode"]
