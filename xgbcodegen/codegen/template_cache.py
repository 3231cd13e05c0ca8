"""Compiled templates, kept between runs: compiling them takes longer than a small model does."""

import hashlib
from contextlib import suppress
from pathlib import Path

from jinja2.bccache import Bucket, FileSystemBytecodeCache

from xgbcodegen.codegen.languages import TEMPLATES
from xgbcodegen.files import cache_folder


class TemplateCache(FileSystemBytecodeCache):
    """A cache that cannot be read or written only costs time."""

    def __init__(self, language_name: str | None) -> None:
        super().__init__(str(cache_folder() / "templates"), f"{language_name or 'report'}-%s")
        # Jinja folds filters of constants into the bytecode, so it depends on these files too.
        makers = [*Path(__file__).parent.glob("*.py"), *TEMPLATES.glob(f"{language_name}/*.toml")]
        self._makers = hashlib.sha256(b"".join(map(Path.read_bytes, sorted(makers)))).hexdigest()
        self._has_home = Path(self.directory).is_absolute()

    def get_source_checksum(self, source: str) -> str:
        return super().get_source_checksum(self._makers + source)

    def load_bytecode(self, bucket: Bucket) -> None:
        if self._has_home:
            with suppress(Exception):  # a damaged entry can fail in any way
                super().load_bytecode(bucket)

    def dump_bytecode(self, bucket: Bucket) -> None:
        if self._has_home:
            with suppress(OSError):
                Path(self.directory).parent.mkdir(0o700, parents=True, exist_ok=True)
                Path(self.directory).mkdir(exist_ok=True)
                super().dump_bytecode(bucket)
