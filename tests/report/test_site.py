import gc
import re
import threading
import weakref
from dataclasses import replace
from functools import cache
from itertools import zip_longest
from pathlib import Path

import pytest

import icereport
from icereport.report.site.versions import Entry, lineages

from simulations import uniform
from unpacking import page_data

X = uniform(100, "ab")


@cache
def untitled(strength):
    return icereport.explain(lambda t: t.a + strength * t.a * t.b, X, grid=5)


def audit(strength, title=None, model_version=None):
    made = untitled(strength).audit
    about = replace(made.about, model_version=model_version)
    return icereport.Report(replace(made, title=title or made.title, about=about))


def index_of(reports, folder, **options):
    return icereport.write_site(reports, folder, **options).read_text(encoding="utf-8")


def addresses(index):
    """The address that each heading of an index links to."""
    return {text: link for link, text in re.findall(r'<h2><a href="(.*?)">(.*?)</a>', index)}


def versions(index):
    return re.findall(r'<th scope="row"><a href=".*?">(.*?)</a>', index)


def contents(folder):
    files = [path for path in folder.rglob("*") if path.is_file()]
    return {path.relative_to(folder): path.read_bytes() for path in files}


def test_any_title_gives_a_safe_file_of_its_own(tmp_path):
    titles = ["../../evil", "CON", "index", "Ünï cödé", "数据", "图表", "a/b", "A B", "x" * 400]
    icereport.write_site(
        [audit(1, title=title, model_version="") for title in titles], tmp_path / "site"
    )
    written = list((tmp_path / "site" / "reports").iterdir())
    assert len(written) == len(titles)
    assert all(re.fullmatch(r"audit[a-z0-9-]{0,130}\.html", page.name) for page in written)
    assert [path.name for path in tmp_path.iterdir()] == ["site"]
    assert (tmp_path / "site" / ".nojekyll").exists()
    assert len(list((tmp_path / "site" / "assets").iterdir())) == 1
    assert max(page.stat().st_size for page in written) < 300_000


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


def test_versions_show_their_scores_newest_first_and_old_pages_link_to_the_newest(tmp_path):
    reports = [audit(strength, "Risk", f"v{strength}") for strength in (0, 1, 3)]
    index = index_of(reports, tmp_path)
    assert addresses(index) == {"Risk": "reports/audit-risk--v3.html"}
    assert versions(index) == ["v3", "v1", "v0"]
    columns = re.findall(r"<bdi>(\w)</bdi>", index)
    cells = re.findall(r'<td class="number">(.*?)<', index)
    shown = [float(text) for place, text in enumerate(cells) if place % 3]  # after the mean
    scores = [report[name].scores.score for report in reversed(reports) for name in columns]
    assert shown == pytest.approx(scores, abs=0.05)

    link = '<a href="../reports/audit-risk--v3.html">See the newest'
    linking = [page.name for page in tmp_path.glob("reports/*") if link in page.read_text("utf-8")]
    assert sorted(linking) == ["audit-risk--v0.html", "audit-risk--v1.html"]


def order_of(names, files, order="auto"):
    entry = Entry.of(audit(1, "Risk").audit, 0, None)
    entries = [
        replace(entry, number=number, model_version=name, source=file and Path(file))
        for number, (name, file) in enumerate(zip_longest(names.split(), files.split()), 1)
    ]
    [model] = lineages(entries, order)
    return " ".join(version.label for version in model.versions)


@pytest.mark.parametrize(
    ("names", "files", "expected"),
    [
        ("2026.1 2026.10 2026.9", "", "2026.1 2026.9 2026.10"),
        ("v2 v1.9.1 v1.9", "a.json b.json c.json", "v1.9 v1.9.1 v2"),
        ("v3 v1 v2", "", "v1 v2 v3"),
        ("f3a 07c 9be", "1.json 10.json 2.json", "f3a 9be 07c"),
        ("", "2026-01-31.json 2025-12-31.json", "2025-12-31 2026-01-31"),
    ],
)
def test_the_highest_number_is_the_newest(names, files, expected):
    assert order_of(names, files) == expected
    assert order_of(names, files, "natural") == expected


@pytest.mark.parametrize("names", ["old new", "f3a 07c", "31-01-2026 01-02-2026", "1.0 1.00"])
def test_versions_with_no_telling_number_are_refused_unless_their_order_is_given(names):
    with pytest.raises(icereport.SettingsError, match="Cannot tell which version"):
        order_of(names, "")
    assert order_of(names, "", "given") == names


def test_the_shells_order_of_months_is_not_taken_for_theirs(tmp_path, run):
    files = [tmp_path / f"{month}.json" for month in ("jan", "feb", "mar", "apr")]
    for file in files:
        audit(1, "Risk").save(file)
    refused = run("site", *sorted(files), "-o", tmp_path / "site")
    assert refused.returncode == 2
    assert "--order given" in refused.stderr
    assert run("site", *files, "-o", tmp_path / "site", "--order", "given").returncode == 0
    index = (tmp_path / "site" / "index.html").read_text("utf-8")
    assert versions(index) == ["apr", "mar", "feb", "jan"]
    assert "The version that was listed last is the newest." in index
    assert (
        "did you mean 'natural'" in run("site", *files, "-o", tmp_path, "--order", "natral").stderr
    )


def test_the_history_plots_each_versions_loss_mean_decisions_and_checks(tmp_path):
    y = X.a + X.a * X.b + 3
    predictions, reports = [], []
    for number, (strength, threshold) in enumerate([(0, 3.5), (1.5, 3.2), (3, 3.2)]):

        def model(t, strength=strength):
            return t.a + strength * t.a * t.b + 3

        options = {"title": "Risk", "model_version": str(number), "threshold": threshold}
        report = icereport.explain(model, X, y, held_out=True, grid=5, lineups=0, **options)
        reports.append(icereport.check(report, additive=["a"], unused=["b"]).report)
        predictions.append(model(X))
    index = index_of(reports[::-1], tmp_path)
    assert "The version with the highest number is the newest." in index
    plots = {plot["title"]: plot["data"] for plot in page_data(index)["figures"]}

    def heights(title):
        return [point["y"] for point in plots[title]["points"]]

    assert heights("Loss") == pytest.approx([((one - y) ** 2).mean() for one in predictions], 1e-3)
    assert heights("Mean prediction") == pytest.approx([one.mean() for one in predictions], 1e-3)
    # The first version has another cut-off, so its share is not set beside the others.
    shares = [100 * (one >= 3.2).mean() for one in predictions[1:]]
    assert heights("At or above 3.2") == pytest.approx(shares)
    failures = [box["y2"] for box in plots["Checks"]["boxes"] if box["colour"] == "fail"]
    assert failures == [0, 2, 2]


def test_a_site_holds_rows_only_if_they_are_asked_for(tmp_path):
    table = X.assign(name=[f"Customer{number}" for number in range(len(X))])
    report = icereport.explain(lambda t: t.a * t.b, table, id_column="name", grid=5)
    for options, has_rows in (({}, False), ({"row_values": True}, True)):
        icereport.write_site(report, tmp_path, **options)
        [page] = tmp_path.glob("reports/*")
        assert ("Customer" in str(page_data(page.read_text("utf-8")))) == has_rows


def test_an_address_does_not_depend_on_the_other_reports(tmp_path):
    titles = ["信用", "解約", "Риск", "A B", "a/b", "a-b", "x" * 70, "x" * 71]
    reports = [audit(1, title) for title in titles]
    together = addresses(index_of(reports, tmp_path))
    assert len(set(together.values())) == len(titles)
    assert addresses(index_of(reports[1::2], tmp_path)).items() <= together.items()


def test_untitled_models_are_versions_only_if_they_say_so(tmp_path):
    index = index_of([audit(1), audit(3)], tmp_path)
    first, second = addresses(index).items()
    assert first[0] == "Audit of a function (report 1)"
    assert list(addresses(index_of([audit(3)], tmp_path)).values()) == [second[1]]
    numbered = [audit(1, model_version="1"), audit(3, model_version="2")]
    assert versions(index_of(numbered, tmp_path)) == ["2", "1"]


def test_files_of_one_name_and_comparisons_are_told_apart(tmp_path):
    files = [tmp_path / "2026-04" / "audit.json", tmp_path / "2026-03" / "audit.json"]
    for strength, file in enumerate(files):
        file.parent.mkdir()
        audit(strength, "Risk").save(file)
    comparison = icereport.compare(lambda t: t.a, lambda t: t.b, X, grid=5, title="Risk")
    index = index_of([*files, comparison], tmp_path / "site")
    assert list(addresses(index)) == ["Risk", "Comparison: Risk"]
    assert versions(index) == ["audit (2026-04/audit.json)", "audit (2026-03/audit.json)"]
    assert len(list(tmp_path.glob("site/reports/*"))) == 3


def test_the_index_warns_of_curves_that_cannot_be_trusted(tmp_path):
    made = replace(audit(1).audit, unreliable=("Predictions do not repeat.",))
    index = index_of(icereport.Report(made), tmp_path)
    assert "These curves cannot be trusted." in index
    assert index.index("Predictions do not repeat.") < index.index("The effect of")


def test_only_one_report_is_held_at_a_time(tmp_path):
    audit(1).save(tmp_path / "audit.json")
    seen = []

    def opened():
        gc.collect()
        assert [curves() for curves in seen] == [None] * len(seen)
        report = icereport.load(tmp_path / "audit.json")
        seen.append(weakref.ref(report["a"].ice))
        return report

    icereport.write_site((opened() for _ in range(3)), tmp_path / "site", row_values=True)
    assert len(seen) == 3


def test_a_bad_report_leaves_the_old_site_as_it_was(tmp_path):
    icereport.write_site([audit(1, "Risk")], tmp_path)
    before = contents(tmp_path)
    with pytest.raises(icereport.FileError, match="absent"):
        icereport.write_site(iter([audit(3, "Risk"), tmp_path / "absent.json"]), tmp_path)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("moves", range(7))
def test_a_good_run_repairs_a_site_wherever_the_last_one_stopped(moves, tmp_path, monkeypatch):
    site = tmp_path / "site"
    icereport.write_site([audit(0, "Risk"), audit(0, "Churn")], site)
    done = []
    move = Path.replace

    def until_the_disk_is_full(source, target):
        if len(done) == moves:
            raise OSError(28, "No space left on device")
        done.append(move(source, target))

    with monkeypatch.context() as patched:
        patched.setattr(Path, "replace", until_the_disk_is_full)
        with pytest.raises(icereport.FileError, match="No space left"):
            icereport.write_site([audit(1, "Risk"), audit(1, "Fraud")], site)
    index = (site / "index.html").read_text("utf-8")
    assert all((site / link).exists() for link in addresses(index).values())

    for folder in (site, tmp_path / "fresh"):
        icereport.write_site([audit(3, "Risk")], folder)
    assert contents(site) == contents(tmp_path / "fresh")


def test_a_second_run_waits_for_the_first(tmp_path):
    site = tmp_path / "site"
    second = threading.Thread(target=icereport.write_site, args=([audit(3, "Second")], site))

    def reports():
        yield audit(1, "First")
        second.start()
        second.join(1)
        assert second.is_alive()

    icereport.write_site(reports(), site)
    second.join()
    icereport.write_site([audit(3, "Second")], tmp_path / "fresh")
    assert contents(site) == contents(tmp_path / "fresh")
