"""The Vega runtime: made once, made without V8, and shipped with its licence notices."""

import re
from importlib.metadata import files

import platformdirs
import pytest
import vl_convert

import icereport
from icereport.report import resources
from icereport.report.page import assets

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
    return resources.vega_runtime.__wrapped__().rpartition("*/\n")[2]


def test_the_bundle_is_made_once_for_each_version_of_vl_convert(bundled, monkeypatch):
    assert [in_a_new_process(), in_a_new_process()] == ["const π = 3;"] * 2
    assert len(bundled) == 1
    monkeypatch.setattr(resources, "version", lambda name: "99")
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


def test_a_user_with_no_home_folder_gets_a_page(monkeypatch, tmp_path):
    def no_such_user(uid):
        raise KeyError(uid)

    monkeypatch.setattr(pytest.importorskip("pwd"), "getpwuid", no_such_user)
    monkeypatch.delenv("HOME", raising=False)
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(vl_convert, "javascript_bundle", lambda snippet: "const π = 3;")
    monkeypatch.setattr(assets, "vega_runtime", resources.vega_runtime.__wrapped__)
    page = icereport.explain(lambda t: t.a * t.b, uniform(30, "ab"), grid=3).to_html()
    assert "const π = 3;" in page
    assert not list(tmp_path.iterdir())


def test_a_page_has_a_notice_for_every_package_that_vl_convert_holds():
    page = icereport.explain(lambda t: t.a * t.b, uniform(30, "ab"), grid=3).to_html()
    notices = re.search(r"/\*!(.*?)\*/", page, re.DOTALL)[1]
    assert "University of Washington Interactive Data Lab" in notices
    assert "Redistributions in binary form must reproduce the above copyright notice" in notices

    [library] = [file for file in files("vl-convert-python") if file.suffix in (".so", ".pyd")]
    packages = set(re.findall(rb"/npm/([a-z][\w.-]*)@\d", library.read_binary()))
    assert {b"vega", b"d3-scale"} <= packages
    assert {name.decode() for name in packages} <= set(re.findall(r"[\w.-]+", notices))
