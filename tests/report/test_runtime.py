"""The Vega runtime: made once, made without V8, and shipped with its licence notices."""

import json
import re
from importlib.metadata import files

import platformdirs
import pytest
import vl_convert

import icereport
from icereport.report.charts import images as runtime
from icereport.report.charts import standalone
from icereport.report.page import specs

from simulations import uniform


@pytest.fixture
def bundled(tmp_path, monkeypatch):
    """The snippets that vl-convert was asked to bundle, with an empty cache in `tmp_path`."""
    snippets = []

    def bundle(snippet):
        snippets.append(snippet)
        return "const π = 3;"

    monkeypatch.setattr(vl_convert, "javascript_bundle", bundle)
    monkeypatch.setattr(platformdirs, "user_cache_path", lambda name: tmp_path / "cache" / name)
    return snippets


def in_a_new_process():
    return runtime.vega_bundle.__wrapped__()


def test_the_bundle_is_made_once_for_each_version_of_vl_convert(bundled, monkeypatch):
    assert [in_a_new_process(), in_a_new_process()] == ["const π = 3;"] * 2
    assert len(bundled) == 1
    monkeypatch.setattr(runtime, "version", lambda name: "99")
    in_a_new_process()
    assert len(bundled) == 2


@pytest.mark.parametrize("kept_bytes", [0, 1, 15, -3])
def test_a_damaged_copy_is_replaced(kept_bytes, bundled, tmp_path):
    in_a_new_process()
    [copy] = (tmp_path / "cache" / "icereport").iterdir()
    copy.write_bytes(copy.read_bytes()[:kept_bytes])
    assert [in_a_new_process(), in_a_new_process()] == ["const π = 3;"] * 2
    assert len(bundled) == 2


def test_a_cache_that_cannot_be_written_is_no_error(bundled, tmp_path):
    (tmp_path / "cache").write_text("a file where the folder should be")
    assert in_a_new_process() == "const π = 3;"


def test_a_page_has_a_notice_for_every_package_that_vl_convert_holds():
    page = icereport.explain(lambda t: t.a * t.b, uniform(30, "ab"), grid=3).to_html()
    notices = re.search(r"/\*!(.*?)\*/", page, re.DOTALL)[1]
    assert "University of Washington Interactive Data Lab" in notices
    assert "Redistributions in binary form must reproduce the above copyright notice" in notices

    [library] = [file for file in files("vl-convert-python") if file.suffix in (".so", ".pyd")]
    packages = set(re.findall(rb"/npm/([a-z][\w.-]*)@\d", library.read_binary()))
    assert {b"vega", b"d3-scale"} <= packages
    assert {name.decode() for name in packages} <= set(re.findall(r"[\w.-]+", notices))


def test_cached_chart_definitions_are_those_that_altair_makes(bundled, monkeypatch):
    made = specs.chart_specs.__wrapped__()
    assert made == json.loads(json.dumps(standalone.page_specs()))
    monkeypatch.setattr(standalone, "page_specs", lambda: {"made": "again"})
    assert specs.chart_specs.__wrapped__() == made
    monkeypatch.setattr(specs, "version", lambda name: "99")
    assert specs.chart_specs.__wrapped__() == {"made": "again"}
