import re

import pytest

import icereport

from simulations import uniform

X = uniform(100, "ab")


def audit(strength, **options):
    return icereport.explain(lambda t: t.a + strength * t.a * t.b, X, grid=5, **options)


def test_any_title_gives_a_safe_file_of_its_own(tmp_path):
    titles = ["../../evil", "CON", "index", "Ünï cödé", "数据", "图表", "a/b", "A B", "x" * 400]
    icereport.write_site(
        [audit(1, title=title, model_version="") for title in titles], tmp_path / "site"
    )
    pages = list((tmp_path / "site" / "reports").iterdir())
    assert len(pages) == len(titles)
    assert all(re.fullmatch(r"audit[a-z0-9-]{0,130}\.html", page.name) for page in pages)
    assert [path.name for path in tmp_path.iterdir()] == ["site"]
    assert (tmp_path / "site" / ".nojekyll").exists()
    assert len(list((tmp_path / "site" / "assets").iterdir())) == 1
    assert max(page.stat().st_size for page in pages) < 300_000


def test_only_its_own_untouched_files_are_removed(tmp_path):
    (tmp_path / "reports").mkdir()
    (tmp_path / "reports" / "mine.html").write_text("mine")
    icereport.write_site(
        [audit(1, title=title, model_version="1") for title in ("stale", "edited")], tmp_path
    )
    (tmp_path / "reports" / "audit-edited--1.html").write_text("edited")
    icereport.write_site([audit(1, title="fresh", model_version="1")], tmp_path)
    names = {path.name for path in (tmp_path / "reports").iterdir()}
    assert names == {"mine.html", "audit-edited--1.html", "audit-fresh--1.html"}


def test_someone_elses_index_is_not_replaced(tmp_path):
    (tmp_path / "index.html").write_text("home page")
    with pytest.raises(icereport.FileError, match="not written by icereport"):
        icereport.write_site([audit(1)], tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["home page"]


def test_versions_of_one_model_show_their_scores_in_order(tmp_path):
    versions = [
        audit(strength, title="Risk", model_version=f"v{strength}") for strength in (0, 1, 3)
    ]
    index = icereport.write_site(versions, tmp_path).read_text(encoding="utf-8")
    assert index.count('data-test="model"') == 1
    row = re.search(r'<th scope="row">a</th>.*?</tr>', index, re.DOTALL)[0]
    shown = [float(text) for text in re.findall(r'class="number">([\d.]+)<', row)]
    assert shown == pytest.approx([report["a"].scores.score for report in versions], abs=0.05)
