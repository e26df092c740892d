"""Parse cells that hold a list, as Python, NumPy and JSON print it."""

import re

_NUMPY_SCALAR = re.compile(r"\b(?:np|numpy)\.(?:(?:float|u?int|str_|bool_?)\d*\(([^()]*)\)|(True|False)_)")
_NUMPY_ARRAY = re.compile(r"\b(?:np\.)?array\((\[[^()]*\])(?:,\s*dtype=[^()]*)?\)")
_TOKEN = re.compile(r"""'[^']*'|"[^"]*"|\s+|[^\s,;\[\]()'"]+|.""", re.DOTALL)
_NESTING_OR_SEMICOLON = re.compile(r"""[\[\]()'";]""")
_OPENING_BRACKETS = ("[", "(")
_CLOSING_BRACKETS = ("]", ")")


def strip_numpy_wrappers(text: str) -> str:
    """Rewrite `np.float64(0.5)` as `0.5` and `array([1, 2])` as `[1, 2]`."""
    if "array(" in text:
        text = _NUMPY_ARRAY.sub(r"\1", text)
    if "np." in text or "numpy." in text:
        text = _NUMPY_SCALAR.sub(lambda match: match[2] or match[1].strip("'\""), text)
    return text


def split_list(text: str) -> list[str] | None:
    """Return the top-level elements of a bracketed list, or None if `text` is not one."""
    if not text.startswith(_OPENING_BRACKETS) or not text.endswith(_CLOSING_BRACKETS):
        return None
    if not _NESTING_OR_SEMICOLON.search(text, 1, len(text) - 1):
        parts = text[1:-1].strip().removesuffix(",").split("," if "," in text else None)
        return [part.strip() for part in parts]
    tokens = []
    depth = 0
    for token in _TOKEN.findall(text[1:-1].strip()):
        if token in _OPENING_BRACKETS:
            depth += 1
        elif token in _CLOSING_BRACKETS:
            depth -= 1
        if depth < 0:
            return None
        tokens.append((token, depth == 0))
    if depth > 0:
        return None
    # NumPy separates elements by white space alone.
    has_punctuation = any(is_top_level and token in (",", ";") for token, is_top_level in tokens)
    elements: list[list[str]] = [[]]
    for token, is_top_level in tokens:
        is_separator = token in (",", ";") if has_punctuation else token.isspace()
        if is_top_level and is_separator:
            elements.append([])
        else:
            elements[-1].append(token)
    return ["".join(element).strip().strip("'\"") for element in elements if element]


def select_element(text: str, position: str) -> str:
    """Return the "first" or "last" element. A scalar is its own element, and an empty list gives ""."""
    elements = split_list(text)
    if elements is None:
        return text
    if not elements:
        return ""
    return elements[0] if position == "first" else elements[-1]
