import os
import stat

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gpulink.errors import InputError
from gpulink.saving import check_writable, saved_whole
from gpulink.text import guard_formulas, printable, unguard_formulas


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "out.csv"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), saved_whole(path) as file:
        file.write(b"half")
        file.flush()
        assert path.read_text() == "old"
        raise KeyboardInterrupt
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


def test_replacing_keeps_permissions_and_follows_a_link(tmp_path):
    path, link = tmp_path / "private.csv", tmp_path / "link.csv"
    path.touch(0o600)
    link.symlink_to(path)
    with saved_whole(link) as file:
        file.write(b"new")
    assert link.is_symlink()
    assert path.read_text() == "new"
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_a_named_pipe_is_written_and_not_replaced(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    check_writable(pipe)
    with saved_whole(pipe) as file:
        file.write(b"through")
    assert os.read(reader, 100) == b"through"
    assert pipe.is_fifo()
    os.close(reader)


def test_the_longest_file_name_can_be_written(tmp_path):
    with saved_whole(tmp_path / ("é" * 125 + ".csv")) as file:
        file.write(b"x")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["x"]


@pytest.mark.parametrize(
    ("path", "cause"),
    [("absent/out.csv", "folder does not exist"), (".", "is a folder"), ("file/out.csv", "Not a directory")],
)
def test_unwritable_paths_are_refused(tmp_path, path, cause):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match=cause):
        check_writable(tmp_path / path)


@pytest.mark.skipif(os.geteuid() == 0, reason="root may write to any file")
def test_a_read_only_file_is_not_replaced(tmp_path):
    (tmp_path / "kept.csv").touch(0o444)
    with pytest.raises(InputError, match="Permission denied"):
        check_writable(tmp_path / "kept.csv")


def test_an_input_is_known_under_any_name(tmp_path):
    edges = tmp_path / "edges.csv"
    edges.touch()
    (tmp_path / "soft.csv").symlink_to(edges)
    (tmp_path / "hard.csv").hardlink_to(edges)
    with edges.open() as stream:
        for source in (edges, str(tmp_path / "soft.csv"), tmp_path / "hard.csv", tmp_path, stream.fileno()):
            with pytest.raises(InputError, match="is an input"):
                check_writable(edges, [source])
    check_writable(edges, ["les-miserables", None, "a\0b"])
    check_writable(tmp_path / "new.csv", [tmp_path])


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.text("'=+-@\t\r\n \xa0a1"), min_size=1))
def test_guarded_names_are_no_formulas_and_come_back(names):
    guarded = guard_formulas(pa.array(names))
    assert not any(name.startswith(tuple("=+-@\t\r")) for name in guarded.to_pylist())
    assert unguard_formulas(guarded).to_pylist() == names


def test_printable_shows_control_codes_and_keeps_the_rest():
    assert printable("\x1b[2J\x9b\n\u202e") == r"\x1b[2J\x9b\n\u202e"
    assert printable("[bold]Gödel 北京 a\\b") == "[bold]Gödel 北京 a\\b"
