"""MATLAB's .mat files, through SciPy, whose stubs omit that it takes open files."""

import io
import math
import struct
import warnings
import zlib
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from csbp.formats.contents import Contents, Reading
from csbp.formats.variables import Refused, Shape, check_shape, decoding, dense, pack, unpack

_HEADER_BYTES = 128
_COMPRESSED = 15
_NUMBER_TYPES = {1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16}  # the last is for names
_MAX_VARIABLE_BYTES = 2**31 - 2**10  # MATLAB's limit before version 7.3
_CONTAINERS = {"cell", "struct", "object", "function", "opaque", "unknown"}


class _Variable(NamedTuple):
    name: str
    shape: Shape
    kind: str
    file: BinaryIO


def read(file: BinaryIO, options: Reading) -> Contents:
    from scipy.io import loadmat
    from scipy.io.matlab import matfile_version, varmats_from_mat

    with decoding(".mat"), warnings.catch_warnings(action="error"):
        start = file.read(_HEADER_BYTES)
        if b"\0" not in start and start and not start.startswith(b"MATLAB"):
            raise Refused("it is text, not a MAT-file: name it .txt, or write it with save -v7")
        version = matfile_version(file)[0]  # type: ignore[arg-type]
        if version > 1:
            raise Refused("a version 7.3 MAT-file is not read: write it with save -v7")
        if version == 1:
            _check_lengths(file, _byte_order(start))
        parts = varmats_from_mat(file) if version == 1 else [("", file)]
        variables = [variable for name, part in parts for variable in _variables(name, part)]
    numeric = {v.name: v for v in variables if v.kind not in {"char", *_CONTAINERS}}

    def fetch(name: str) -> NDArray[Any]:
        _, shape, _, part = numeric[name]
        with decoding(".mat"), warnings.catch_warnings(action="error"):
            check_shape(shape)
            part.seek(0)
            source: Any = _checked(part.read(), shape) if version == 1 else part
            array = loadmat(source, variable_names=[name], spmatrix=False)[name]
            return array if isinstance(array, np.ndarray) else dense(array)

    shapes = {name: variable.shape for name, variable in numeric.items()}
    unread = [variable.name for variable in variables if variable.kind in _CONTAINERS]
    return unpack(shapes, fetch, options.get("variable"), unread)


def write(contents: Contents, file: BinaryIO) -> None:
    from scipy.io import savemat

    arrays = pack(contents)
    if max(array.nbytes for array in arrays.values()) > _MAX_VARIABLE_BYTES:
        raise ValueError("a .mat file cannot hold an array of over 2 GiB: use .npz")
    savemat(file, arrays, oned_as="column")  # type: ignore[arg-type]


def _variables(name: str, part: BinaryIO) -> list[_Variable]:
    from scipy.io import whosmat

    try:
        found = whosmat(part)  # type: ignore[arg-type]
    except TypeError:  # a table or another object, which has no shape
        return [_Variable(name, (), "opaque", part)]
    return [
        _Variable(name, tuple(map(int, shape)), kind, part)
        for name, shape, kind in found
        if not name.startswith("__")
    ]


def _byte_order(header: bytes) -> str:
    return "<" if header[126:128] == b"IM" else ">"


def _check_lengths(file: BinaryIO, order: str) -> None:
    """A cut variable must not go unseen, or another could be taken for the matrix."""
    size, position = file.seek(0, io.SEEK_END), _HEADER_BYTES
    while position + 8 <= size:
        file.seek(position)
        position += 8 + struct.unpack(f"{order}II", file.read(8))[1]
    if position != size:
        raise Refused("the file is cut: it ends inside a variable")


def _checked(data: bytes, shape: Shape) -> BinaryIO:
    """A file of one numeric variable, inflated within the size that its shape allows.

    SciPy looks up the type code of each part without a check, and crashes on a damaged one.
    """
    header, element = data[:_HEADER_BYTES], memoryview(data)[_HEADER_BYTES:]
    tag = struct.Struct(f"{_byte_order(header)}II")
    if tag.unpack_from(element)[0] == _COMPRESSED:
        inflater = zlib.decompressobj()
        most = min(24 * math.prod(shape) + 8 * sum(shape), _MAX_VARIABLE_BYTES) + 2**20
        element = memoryview(inflater.decompress(element[8:], most))
        if not inflater.eof:
            raise ValueError("a variable does not match its shape")
    position = 24  # past the variable's tag and its flags
    while position < len(element):
        code, length = tag.unpack_from(element, position)
        if code >> 16:  # a short part shares eight bytes with its tag
            code, length = code & 0xFFFF, 0
        if code not in _NUMBER_TYPES or position + 8 + length > len(element):
            raise ValueError("a variable has an invalid part")
        position += 8 + length + -length % 8
    return io.BytesIO(header + element)
