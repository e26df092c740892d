"""Read the code blocks of the README and the manual."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGES = {path.stem: path for path in (ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")))}


def read_page(name):
    return PAGES[name].read_text(encoding="utf-8")


def list_code_blocks(name):
    """Return the language and the text of each block."""
    return re.findall(r"^```(\w+)\n(.*?)^```", read_page(name), re.DOTALL | re.MULTILINE)


def run_python_blocks(name, namespace):
    blocks = [code for language, code in list_code_blocks(name) if language == "python"]
    assert blocks
    for code in blocks:
        exec(code, namespace)
    return namespace
