"""Compressed files and archives are read whole, or refused."""

import bz2
import gzip
import io
import lzma
import random
import tarfile
import zipfile

import pyarrow as pa
import pytest

import gpulink as gl
from gpulink.reading.files.content import load

FIRST, SECOND = b"1 2\n2 3\n", b"3 4\n4 5\n"
COMPRESSORS = {
    "gzip": gzip.compress,
    "bzip2": bz2.compress,
    "xz": lzma.compress,
    "zstd": lambda data: pa.compress(data, "zstd", asbytes=True),
}


def unpacked(data):
    return load(io.BytesIO(data), None).data


def flipped(data, place):
    return data[:place] + bytes([data[place] ^ 0x55]) + data[place + 1 :]


def tarred(members):
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w") as archive:
        for name, data in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return file.getvalue()


def zipped(members):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return file.getvalue()


@pytest.mark.parametrize("kind", COMPRESSORS)
def test_every_stream_is_read(kind):
    parts = [FIRST, b"", b"1 2\n" * 1_200_000, random.Random(0).randbytes(200_000), SECOND]
    assert unpacked(b"".join(map(COMPRESSORS[kind], parts))) == b"".join(parts)


@pytest.mark.parametrize("kind", ["gzip", "bzip2", "xz"])
@pytest.mark.parametrize("padding", [4, 100_000])
def test_streams_may_be_padded_with_zeros(kind, padding):
    streams = [COMPRESSORS[kind](part) + bytes(padding) for part in (FIRST, SECOND)]
    assert unpacked(b"".join(streams)) == FIRST + SECOND


def test_zstandard_may_open_with_a_skippable_frame():
    assert unpacked(b"\x50\x2a\x4d\x18\x02\0\0\0hi" + COMPRESSORS["zstd"](FIRST)) == FIRST


@pytest.mark.parametrize("kind", COMPRESSORS)
def test_a_later_stream_that_is_cut_off_is_an_error(kind):
    first, second = map(COMPRESSORS[kind], (FIRST, SECOND))
    for length in range(1, len(second)):
        with pytest.raises(gl.InputError, match="damaged or cut off"):
            unpacked(first + second[:length])


@pytest.mark.parametrize("kind", COMPRESSORS)
def test_damage_to_a_later_stream_loses_no_links(kind):
    first, second = map(COMPRESSORS[kind], (FIRST, SECOND))
    # Arrow writes Zstandard without checksums, so only damage to its header can be found.
    for place in range(4 if kind == "zstd" else len(second)):
        try:
            assert unpacked(first + flipped(second, place)) == FIRST + SECOND
        except gl.InputError as error:
            assert "damaged or cut off" in str(error)


def test_a_tar_archive_with_a_lost_member_is_an_error():
    whole = tarred({"people.txt": FIRST, "edges.txt": SECOND})
    assert unpacked(whole) == unpacked(whole[:3072]) == SECOND
    zeroed = whole[:1024] + bytes(512) + whole[1536:]
    for data in (flipped(whole, 1030), zeroed, whole[:1024], whole[:1100], whole[:1540]):
        with pytest.raises(gl.InputError, match="damaged or cut off"):
            unpacked(data)
    with pytest.raises(gl.InputError, match="more files follow"):
        unpacked(whole + whole)


def test_damage_to_a_zip_archive_never_gives_another_member():
    whole = zipped({"people.txt": FIRST, "edges.txt": SECOND})
    for place in range(4, len(whole)):
        with pytest.raises(gl.InputError):
            unpacked(whole[:place])
        try:
            assert unpacked(flipped(whole, place)) == SECOND, place
        except gl.GpulinkError:
            continue
    with pytest.raises(gl.InputError, match="damaged or cut off"):
        unpacked(whole + zipped({"more.txt": FIRST}))
