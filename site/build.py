"""Builds the gallery: python site/build.py [--wine winequality-white.csv] [-o FOLDER]"""

import argparse
import runpy
import tomllib
from importlib.util import find_spec
from pathlib import Path

import icereport

HERE = Path(__file__).resolve().parent

Pages = list[icereport.Report | icereport.Comparison]


def run_examples(wine: Path | None) -> Pages:
    """The report or comparison of each example that gallery.toml lists."""
    gallery = tomllib.loads((HERE / "gallery.toml").read_text(encoding="utf-8"))
    reports = []
    for page in gallery["page"]:
        arguments = []
        if page.get("needs_wine"):
            if wine is None:
                print(f"Leaving out “{page['title']}”: it needs --wine.")
                continue
            arguments.append(wine)
        package = page.get("needs_package")
        if package is not None and find_spec(package) is None:
            print(f"Leaving out “{page['title']}”: it needs the gallery extra.")
            continue
        print(page["title"])
        example = runpy.run_path(str(HERE.parent / "examples" / page["script"]))
        make_report = example[page.get("function", "report")]
        description = " ".join(page["paragraph"].split())
        reports.append(make_report(*arguments, title=page["title"], description=description))
    return reports


def build(reports: Pages, folder: Path) -> Path:
    """Write the site, and return its index page."""
    return icereport.write_site(reports, folder, title="Gallery", row_values=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--wine", type=Path, help="the white wine table of UCI's Wine Quality data, as CSV"
    )
    parser.add_argument("-o", "--out", type=Path, default=Path("_site"))
    arguments = parser.parse_args()
    print(f"Wrote {build(run_examples(arguments.wine), arguments.out)}")
