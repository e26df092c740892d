"""Record which command wrote an output file, and from which inputs."""

import hashlib
import json
import os
import re
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Protocol

MANIFEST_NAME = ".egs-outputs.jsonl"


class Provenance(NamedTuple):
    kind: str
    """Such as "fit report" or "prediction table". It identifies the command too."""
    input_digest: str


class ProvenanceStore(Protocol):
    def read(self, path: Path) -> set[Provenance]:
        """Return the records of an existing file: none if it is foreign or was edited."""

    def write(self, temporary_path: Path, path: Path, provenance: Provenance) -> None:
        """Record the provenance of `temporary_path`, which is about to be renamed to `path`."""


def digest_values(*values: object) -> str:
    """Return the SHA-256 digest of JSON-serializable values."""
    text = json.dumps(values, sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()


def digest_file(path: Path) -> str:
    """Return the SHA-256 digest of a file's content."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class HtmlComment:
    """Stores provenance in the last line of a page, with the digest of the text before that line."""

    _PATTERN = re.compile(rb"\n<!-- egs-ppl ([a-z ]+); inputs (\w{64}); content (\w{64}) -->\n\Z")
    _MAX_LENGTH = 256

    def read(self, path: Path) -> set[Provenance]:
        with path.open("rb") as file:
            offset = max(path.stat().st_size - self._MAX_LENGTH, 0)
            file.seek(offset)
            match = self._PATTERN.search(file.read())
            if match is None:
                return set()
            file.seek(0)
            content = file.read(offset + match.start())
        kind, input_digest, content_digest = (group.decode() for group in match.groups())
        if hashlib.sha256(content).hexdigest() != content_digest:
            return set()
        return {Provenance(kind, input_digest)}

    def write(self, temporary_path: Path, path: Path, provenance: Provenance) -> None:
        content_digest = digest_file(temporary_path)
        comment = f"egs-ppl {provenance.kind}; inputs {provenance.input_digest}; content {content_digest}"
        with temporary_path.open("ab") as file:
            file.write(f"\n<!-- {comment} -->\n".encode())


class Manifest:
    """Stores provenance in one hidden file per directory, by file name and content digest.

    The manifest is append-only, so concurrent commands lose no record. A record is appended before its file
    is renamed, so an interrupted command leaves no unrecorded output.
    """

    def __init__(self) -> None:
        self._records: dict[Path, defaultdict[tuple[str, str], set[Provenance]]] = {}

    def read(self, path: Path) -> set[Provenance]:
        return self._load_records(path.parent)[path.name, digest_file(path)]

    def write(self, temporary_path: Path, path: Path, provenance: Provenance) -> None:
        content_digest = digest_file(temporary_path)
        recorded = self._load_records(path.parent)[path.name, content_digest]
        if provenance in recorded:
            return
        record = {"name": path.name, "content_digest": content_digest, **provenance._asdict()}
        with path.with_name(MANIFEST_NAME).open("ab") as file:
            # The leading newline ends any line that an interrupted command left incomplete.
            file.write(f"\n{json.dumps(record)}".encode())
            file.flush()
            os.fsync(file.fileno())
        recorded.add(provenance)

    def list_files(self, directory: Path, kind: str) -> list[Path]:
        """Return the unedited files of one kind in a directory."""
        directory = directory.resolve()
        names = {name for name, _ in self._load_records(directory)}
        paths = (path for path in directory.iterdir() if path.name in names)
        files = (path for path in paths if path.is_file(follow_symlinks=False))
        return [path for path in files if any(record.kind == kind for record in self.read(path))]

    def _load_records(self, directory: Path) -> defaultdict[tuple[str, str], set[Provenance]]:
        if directory not in self._records:
            records = self._records[directory] = defaultdict(set)
            manifest_path = directory / MANIFEST_NAME
            lines = manifest_path.read_bytes().splitlines() if manifest_path.is_file() else []
            for line in lines:
                with suppress(ValueError, LookupError, TypeError):
                    record = json.loads(line)
                    provenance = Provenance(record["kind"], record["input_digest"])
                    records[record["name"], record["content_digest"]].add(provenance)
        return self._records[directory]
