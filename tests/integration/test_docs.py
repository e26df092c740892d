"""The links, source paths and identifiers in the documentation refer to things that exist."""

import ast
import re

import pytest

from tests.documentation import ROOT, read_page

PACKAGE_DIRECTORY = ROOT / "egs_ppl"
PAGE_PATHS = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
SOURCE_DIRECTORIES = ("egs_ppl/", "tests/", "inference/", "benchmarks/", "examples/", ".ci/")

for_each_page = pytest.mark.parametrize("page_path", PAGE_PATHS, ids=lambda path: path.name)


def read_prose(page_path):
    """Return the page without its code blocks."""
    return re.sub(r"^```.*?^```", "", page_path.read_text(encoding="utf-8"), flags=re.DOTALL | re.MULTILINE)


def list_code_spans(text):
    return re.findall(r"`([^`\n]+)`", text)


def list_anchors(page_path):
    """Return the anchor that GitHub generates for each heading."""
    headings = re.findall(r"^#+ (.*)", read_prose(page_path), re.MULTILINE)
    return [re.sub(r"[^\w-]", "", heading.lower().replace(" ", "-")) for heading in headings]


def list_definitions(module_path):
    """Return the module's functions and classes, and its methods as `Class.method`."""
    names = []
    for node in ast.parse(module_path.read_text(encoding="utf-8")).body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            names.append(node.name)
        if isinstance(node, ast.ClassDef):
            names += [f"{node.name}.{x.name}" for x in node.body if isinstance(x, ast.FunctionDef)]
    return names


def is_link_valid(page_path, link):
    relative_path, _, anchor = link.partition("#")
    target = page_path.parent / relative_path if relative_path else page_path
    return target.exists() and (not anchor or anchor in list_anchors(target))


def is_source_path(span):
    """Return whether a code span names a part of the repository, and not a user's file."""
    if not re.fullmatch(r"[\w./]+/[\w.]*", span):
        return False
    return span.startswith(SOURCE_DIRECTORIES) or span.endswith(".py")


@for_each_page
def test_page_relative_links_resolve(page_path):
    links = re.findall(r"\]\((?!https?:)([^)]+)\)", read_prose(page_path))
    assert [link for link in links if not is_link_valid(page_path, link)] == []


@for_each_page
def test_page_source_paths_exist(page_path):
    paths = filter(is_source_path, list_code_spans(read_prose(page_path)))
    assert [x for x in paths if not (ROOT / x).exists() and not (PACKAGE_DIRECTORY / x).exists()] == []


def test_readme_links_to_every_page():
    readme = read_page("README")
    assert [path.name for path in ROOT.glob("docs/*.md") if f"(docs/{path.name}" not in readme] == []


def test_architecture_tables_name_definitions_in_the_adjacent_file():
    rows = re.findall(r"\| `(\S+\.py)` \| ([^|]+) \|", read_page("architecture"))
    missing = []
    for path, cell in rows:
        definitions = list_definitions(PACKAGE_DIRECTORY / path)
        missing += [f"{path}: {name}" for name in list_code_spans(cell) if name not in definitions]
    assert rows
    assert missing == []


def test_architecture_identifiers_occur_in_the_source():
    source = "\n".join(path.read_text(encoding="utf-8") for path in PACKAGE_DIRECTORY.rglob("*.py"))
    source_words = set(re.findall(r"\w+", source))
    spans = [x for x in list_code_spans(read_page("architecture")) if re.fullmatch(r"\w+(\.\w+)*", x)]
    assert spans
    assert [span for span in spans if not source_words.issuperset(span.split("."))] == []


def test_architecture_layers_list_every_package():
    section = read_page("architecture").partition("## Layers")[2].partition("\n## ")[0]
    listed = {span.removesuffix("/") for span in list_code_spans(section) if span.endswith("/")}
    assert listed == {path.parent.name for path in PACKAGE_DIRECTORY.glob("*/__init__.py")}
