"""Parse R's serialization format with rdata, within the size limits."""

import bz2
import gzip
import io
import lzma
import struct
import zlib
from collections.abc import Callable
from compression import zstd
from functools import partial
from pathlib import Path
from typing import Any

from rdata.parser import DEFAULT_ALTREP_MAP, RData, RObject, RObjectType, parse_data
from rdata.parser._xdr import ParserXDR

from egs_ppl.experiments.reading.formats import limits
from egs_ppl.utils.errors import InputError

_DECOMPRESSORS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
    b"\x28\xb5\x2f\xfd": zstd.open,
}
_CHUNK_BYTES = 2**24
_WORKSPACE_MAGIC_BYTES = len(b"RDX3\n")
_XDR_MAGIC = b"X\n"
_STRING_HEADER = struct.Struct(">ii")
_STRING_TYPE = RObjectType.CHAR.value
_ATTRIBUTES_FLAG = 1 << 9
# rdata validates its input with assertions and lookups, so damage surfaces as any of these.
_PARSE_ERRORS = (AssertionError, AttributeError, LookupError, TypeError, ValueError, struct.error)


def parse_r_file(path: Path) -> RData:
    """Decompress and parse an .rds or .RData file, without converting its objects."""
    content = _decompress(path)
    is_workspace = content.startswith(b"RD")
    if not is_workspace and content[:2] not in (_XDR_MAGIC, b"A\n", b"A\r", b"B\n"):
        raise InputError(f"{path}: this is not an R data file. Write it with saveRDS() or save().")
    constructors = dict(DEFAULT_ALTREP_MAP)
    for name in (b"compact_intseq", b"compact_realseq"):
        constructors[name] = partial(_expand_sequence, path, constructors[name])
    body = memoryview(content)[_WORKSPACE_MAGIC_BYTES if is_workspace else 0 :]
    try:
        if body[: len(_XDR_MAGIC)] == _XDR_MAGIC:
            parser = _InterningParser(
                body[len(_XDR_MAGIC) :], expand_altrep=True, altrep_constructor_dict=constructors
            )
            return parser.parse_all()
        extension = ".rda" if is_workspace else ".rds"
        return parse_data(content, altrep_constructor_dict=constructors, extension=extension)
    except InputError:
        raise
    except (NotImplementedError, RecursionError, *_PARSE_ERRORS) as error:
        raise InputError(
            f"{path}: this R data file is damaged, or holds an object that cannot be read ({error}). "
            "In R, save the data frame alone with saveRDS()."
        ) from error


def _decompress(path: Path) -> bytes:
    with path.open("rb") as file:
        magic = file.read(8)
    opener = next((opener for prefix, opener in _DECOMPRESSORS.items() if magic.startswith(prefix)), open)
    content = io.BytesIO()
    try:
        with opener(path, "rb") as file:
            while chunk := file.read(_CHUNK_BYTES):
                limits.validate_decompressed_size(path, content.tell() + len(chunk))
                content.write(chunk)
    except (EOFError, gzip.BadGzipFile, lzma.LZMAError, zlib.error, zstd.ZstdError) as error:
        raise InputError(f"{path}: this R data file is damaged ({error}).") from error
    return content.getvalue()


def _expand_sequence(path: Path, constructor: Callable[[RObject], Any], state: RObject) -> Any:
    """R stores `1:n` in a few bytes, whatever n is."""
    limits.validate_shape(path, int(state.value[0]))
    return constructor(state)


class _InterningParser(ParserXDR):
    """Parses each distinct string of a vector once. Character columns repeat a few strings many times."""

    def _parse_vector_value(self, reference_list: Any, bytecode_rep_list: Any = None) -> list[RObject]:
        length = self.parse_int()
        read = self.file.read
        strings: dict[bytes, RObject] = {}
        elements = []
        for _ in range(length):
            header = read(_STRING_HEADER.size)
            flags, byte_count = _STRING_HEADER.unpack(header.ljust(_STRING_HEADER.size, b"\0"))
            is_string = flags & (0xFF | _ATTRIBUTES_FLAG) == _STRING_TYPE
            key = header + read(max(byte_count, 0)) if is_string else header
            element = strings.get(key)
            if element is None:
                self.file.seek(-len(key), io.SEEK_CUR)
                element = self.parse_R_object(reference_list, bytecode_rep_list)
                if is_string:
                    strings[key] = element
            elements.append(element)
        return elements
