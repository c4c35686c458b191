from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fnd.evaluation.pages import Chart, chart, label

NAMES = ["$5 or $\\bad{", "_private", "社会生活", "<b>&\x07"]


def named(names):
    with Chart("names", "Names") as drawn:
        for name in names:
            drawn.axes.plot([0, 1], label=label(name))
        drawn.axes.set_yticks(range(len(names)), map(label, names))
        drawn.axes.legend()
    return drawn


@pytest.fixture
def no_chinese_font(monkeypatch):
    monkeypatch.setattr(chart, "HAN_FONTS", ())
    monkeypatch.setattr(chart, "_style", chart._style.__wrapped__)


@pytest.mark.filterwarnings("error")
def test_names_stay_text_in_a_figure(no_chinese_font):
    texts = [each.text.strip() for each in ElementTree.fromstring(named(NAMES).svg).findall(".//{*}text")]
    assert [texts.count(name.strip("\x07")) for name in NAMES] == [2] * 4


def test_a_figure_is_never_saved_with_empty_boxes(no_chinese_font, tmp_path, caplog):
    assert named(["Society"]).save(tmp_path).read_bytes().startswith(b"%PDF")
    assert "社会" in named(["社会"]).save(tmp_path).read_text()
    assert "Noto Sans CJK" in caplog.text


@given(st.text(st.characters()))
def test_any_label_is_short_and_valid_xml(name):
    element = ElementTree.Element("text")
    element.text = label(name)
    assert (ElementTree.fromstring(ElementTree.tostring(element)).text or "") == label(name)
    assert len(label(name)) <= 33
