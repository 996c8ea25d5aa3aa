import pytest

from tabstudio.sources import decoding


def test_gbk(load_file, cells):
    loaded = load_file("地区,产值\n北京市,28014\n天津市,18549\n河北省,34016\n".encode("gbk"))
    assert cells(loaded) == [["北京市", "28014"], ["天津市", "18549"], ["河北省", "34016"]]


EUROS = "item,price\npen,€1.50\nink,€20\ncap,€3\n"


@pytest.mark.parametrize("text", [EUROS, "tag,x\r\nt,$5\r\nt,€6\r\nt,£7\r\n"], ids=["euros", "three currencies"])
def test_euro_signs_in_utf_8(tmp_path, text):
    path = tmp_path / "prices.csv"
    path.write_bytes(text.encode())
    assert decoding.find_encoding(path) == "utf_8"


def test_a_named_encoding_is_taken_as_it_is(load_file, cells):
    assert cells(load_file("town,x\nŁódź,1\nPoznań,2\n".encode("cp1250"), encoding="cp1250"))[0] == ["Łódź", "1"]


@pytest.mark.parametrize("line_break", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("written", "found"),
    [("utf_8", "utf_8"), ("gb18030", "gb18030"), ("utf_16_le", "utf_16"), ("utf_16_be", "utf_16")],
)
def test_a_long_file_is_judged_right_wherever_its_head_ends(tmp_path, monkeypatch, written, found, line_break):
    lines = ["地区,产值", *["北京市,28014", "天津市,18549", "河北省,34016"] * 40]
    byte_order_mark = "\ufeff" if found == "utf_16" else ""
    path = tmp_path / "long.csv"
    path.write_bytes((byte_order_mark + line_break.join(lines)).encode(written))
    for limit in range(600, 624):  # every place in a line, those inside a character too
        monkeypatch.setattr(decoding, "HEAD_BYTES", limit)
        assert decoding.find_encoding(path) == found, limit
