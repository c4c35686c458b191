"""What the manual points at exists, and what exists is in the manual."""

import re
from pkgutil import resolve_name
from urllib.parse import unquote

import pytest

from fnd import models
from fnd.cli import COMMANDS
from tests.docs.manual import PAGES, ROOT, prose, text


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """The file and the anchor of each relative link."""
    for link in re.findall(r"\]\(([^)\s]+)\)", re.sub("`[^`]*`", "", prose(page))):
        if "://" not in link:
            name, _, anchor = unquote(link).partition("#")
            yield ((ROOT / page).parent / name if name else ROOT / page).resolve(), anchor


@pytest.mark.parametrize("page", PAGES)
def test_links_resolve(page):
    broken = [
        f"{file.name}#{anchor}"
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert not broken


@pytest.mark.parametrize("page", PAGES)
def test_files_and_names_exist(page):
    paths = re.findall(r"`((?:fnd|configs|tests|benchmarks|examples)/[\w./]*)`", prose(page))
    paths += [f"benchmarks/{name}.py" for name in re.findall(r"[` ]benchmarks\.([a-z_0-9]+)", text(page))]
    assert not [path for path in paths if not (ROOT / path).exists()]
    for name in re.findall(r"`(fnd\.[\w.]+)[`(]", prose(page)):
        resolve_name(name)


def test_every_page_can_be_reached_from_the_readme():
    reached = [(ROOT / "README.md").resolve()]
    for page in reached:
        reached += {file for file, _ in links(page) if file.suffix == ".md"} - set(reached)
    assert not [page for page in PAGES if (ROOT / page).resolve() not in reached and "examples" not in page]


def test_every_command_and_detector_is_listed():
    assert not [name for name in COMMANDS if f"`fnd {name}`" not in text("docs/runs.md")]
    detectors = set(models.__all__) - {"Detector", "Estimator", "Network"}
    assert not [name for name in detectors if f"`{name}`" not in text("docs/detectors.md")]
