"""Text in UTF-8 and in other encodings."""

import io
from itertools import combinations

import pytest

import gpulink as gl
from gpulink.cli.name_lists import read_names

pytestmark = pytest.mark.filterwarnings("ignore::gpulink.errors.GpulinkNotice")


def read(data, **options):
    return gl.read(io.BytesIO(data), **options)


def table(names):
    return "Source,Target\r\n" + "".join(f"{a},{b}\r\n" for a, b in combinations(names.split(), 2))


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("cp1252", "Müller Schröder Weiß Jäger"),
        ("cp1252", "García Martínez López Sánchez Muñoz Díaz"),
        ("cp1252", "Muñoz José Zoë"),
        ("cp1252", "Ann Bob Carl Dave Eve Zoë"),
        ("cp1251", "Иван Мария Пётр Ольга"),
        ("koi8-r", "Иван Мария Пётр Ольга"),
        ("cp1253", "Γιώργος Μαρία Νίκος Ελένη"),
        ("cp932", "田中 鈴木 佐藤 高橋"),
    ],
)
def test_the_notice_names_the_guessed_encoding(encoding, names):
    with pytest.warns(gl.GpulinkNotice, match=f"guessed to be {encoding} .*encoding="):
        assert set(read(table(names).encode(encoding)).nodes) == set(names.split())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32"])
def test_unicode_is_not_reported_as_a_guess(encoding):
    graph = read(table("Muñoz Иван 田中").encode(encoding))
    assert set(graph.nodes) == {"Muñoz", "Иван", "田中"}
    assert not any("encoding" in note for note in graph.cleaning.notes)


@pytest.mark.parametrize(
    ("encoding", "name"), [("utf-8", "Zoë"), ("cp1252", "Zoë"), ("cp1251", "Мария Иванова")]
)
def test_the_first_letter_beyond_ascii_may_come_late(encoding, name):
    text = "source,target\n" + "Ann,Bob\n" * 100_000 + f"Bob,{name}\n"
    assert list(read(text.encode(encoding)).nodes) == ["Ann", "Bob", name]


def test_valid_utf8_wins_over_a_comment_that_names_another_encoding():
    assert "Zoë" in read(("# coding: cp1252\n" + table("Ann Bob Zoë")).encode()).nodes


@pytest.mark.parametrize(("encoding", "name"), [("cp1250", "Dąbrowski"), ("mac_roman", "François")])
def test_a_stated_encoding_overrides_the_guess(encoding, name):
    graph = read(table(f"Ann Bob {name}").encode(encoding), encoding=encoding)
    assert name in graph.nodes
    assert not any("encoding" in note for note in graph.cleaning.notes)


@pytest.mark.parametrize(
    ("encoding", "message"),
    [
        ("utf-8", "it is not utf-8 text"),
        ("utf-9", "not the name"),
        ("hex", "not the name"),
        (8, "not the name"),
    ],
)
def test_a_wrong_encoding_is_never_swapped_for_a_guess(encoding, message):
    with pytest.raises(gl.InputError, match=message):
        read(table("Ann Bob Zoë").encode("cp1252"), encoding=encoding)


def test_an_xml_declaration_may_name_any_encoding():
    text = (
        '<?xml version="1.0" encoding="ISO-8859-2"?><graphml><graph><node id="Łoś"/><node id="a"/>'
        '<edge source="Łoś" target="a"/></graph></graphml>'
    )
    assert list(read(text.encode("iso-8859-2")).nodes) == ["a", "Łoś"]


def test_a_list_of_nodes_is_decoded_like_a_network(tmp_path):
    graph = read(table("Muñoz José Zoë").encode())
    (path := tmp_path / "nodes.txt").write_text("Muñoz\nJosé\n", encoding="cp1252")
    with pytest.warns(gl.GpulinkNotice, match=r"nodes\.txt: the encoding was guessed to be cp1252"):
        assert read_names(graph, str(path), 0) == ["Muñoz", "José"]
