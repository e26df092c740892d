"""Read small input files, and parse the file names that they contain."""

from pathlib import Path

from egs_ppl.utils.errors import InputError

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp", ".webp", ".gif", ".ppm", ".pgm")


def read_limited_bytes(path: Path, max_megabytes: int) -> bytes:
    """Return the contents of `path`, or raise `InputError` if it is unreadable or exceeds `max_megabytes`."""
    try:
        if path.stat().st_size > max_megabytes * 1_000_000:
            raise InputError(f"{path}: the file is larger than the limit of {max_megabytes:,} MB.")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}).") from error


def parse_path(text: str) -> Path:
    """Parse a path that has POSIX or Windows separators."""
    return Path(text.strip().replace("\\", "/"))
