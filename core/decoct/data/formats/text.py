"""A text file, perhaps gzipped, as UTF-8 in chunks of whole lines."""

import codecs
import gzip
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

import chardet

from decoct.data.formats.archives import check_inflation
from decoct.data.limits import Limits
from decoct.errors import InputError
from decoct.options import ReadOptions

CHUNK_BYTES = 2**23  # large enough that calls per column are few, small enough that a few fit in the cache
HEAD_BYTES = 2**20  # from which a file's layout is worked out
ENCODING_BYTES = 2**26  # and its encoding. chardet holds all that it looks at in memory, also when fed in pieces.
LONGEST_LINE = 2**26
PROJECT_AFTER = 2**27  # unpacked bytes, after which a gzip file's ratio so far predicts its size
# Other code pages cannot be told from cp1252 by a few names, so they need the option.
ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"]


class TextFile:
    def __init__(self, path: Path, options: ReadOptions, limits: Limits) -> None:
        self.path, self._limits = path, limits
        self.encoding = _known(options.encoding or _detected(next(self._unpacked(ENCODING_BYTES), b"")))
        guessed = not options.encoding and not self.encoding.startswith("utf")
        self.notes = [f"The text was read as {self.encoding}. If letters look wrong, give its encoding."] * guessed

    def head(self) -> str:
        """The first lines."""
        return next(self.chunks(size=HEAD_BYTES), b"").decode()

    def chunks(self, quote: bytes = b"", skip_lines: int = 0, size: int = CHUNK_BYTES) -> Iterator[bytes]:
        """Chunks that end with a line, and where possible not inside `quote`s."""
        rest = b""
        for piece in chain(filter(None, map(str.encode, self.pieces(size))), [b""]):
            cut = _last_line_end(piece, quote, rest) if len(piece) >= size // 4 else 0
            if piece and not cut:
                chunk, rest = b"", rest + piece
            else:
                chunk, rest = b"".join([rest, memoryview(piece)[:cut]]), piece[cut:]
            if len(rest) > LONGEST_LINE:
                raise InputError(f"The file has a line of over {LONGEST_LINE // 2**20} MiB. Put one row on each line.")
            if skip_lines:
                lines = chunk.splitlines(keepends=True)
                chunk, skip_lines = b"".join(lines[skip_lines:]), max(skip_lines - len(lines), 0)
            if chunk:
                yield chunk

    def pieces(self, size: int = CHUNK_BYTES) -> Iterator[str]:
        """The text, cut anywhere."""
        try:
            for piece in codecs.iterdecode(self._unpacked(size), self.encoding):
                yield piece.removeprefix("\N{BYTE ORDER MARK}")
        except UnicodeError as error:
            near = error.object[max(error.start - 20, 0) : error.end + 20] if hasattr(error, "start") else b""  # type: ignore[attr-defined]
            raise InputError(
                f"The file is not all {self.encoding}: see {near!r}. Give its encoding, such as encoding='cp1252'."
            ) from None

    def _unpacked(self, size: int) -> Iterator[bytes]:
        with self.path.open("rb") as file:
            packed, total = file.peek(2)[:2] == b"\x1f\x8b", 0
            stream = gzip.GzipFile(fileobj=file) if packed else file
            while piece := stream.read(size):
                total += len(piece)
                projected = total * self.path.stat().st_size // file.tell() if total > PROJECT_AFTER else total
                self._limits.check("unpacked_bytes", projected, "At the rate at which it unpacks, the file")
                check_inflation(projected, self.path.stat().st_size)
                yield piece


def lines_before(number: int, chunks: Iterator[bytes]) -> int:
    """How many lines precede that chunk. Counting them costs time, so it is done only for a message."""
    return sum(len(chunk.splitlines()) for chunk in islice(chunks, number))


def _detected(start: bytes) -> str | None:
    found = chardet.detect(start, max_bytes=ENCODING_BYTES, include_encodings=ENCODINGS, no_match_encoding=None)
    return found["encoding"]


def _known(encoding: str | None) -> str:
    if encoding is None:
        raise InputError("The file is not text in a usual encoding. Check its extension, or give the encoding option.")
    try:
        b"\0\0\0\0".decode(encoding, errors="ignore")
    except (LookupError, ValueError):
        raise InputError(f"encoding={encoding!r} is unknown. Give one such as utf-8 or cp1252.") from None
    return codecs.lookup(encoding).name.replace("ascii", "utf-8")  # of which it is a part, and which may follow


def _last_line_end(text: bytes, quote: bytes, before: bytes) -> int:
    """The end of the last line with its quotes closed; or, since one may be a stray inch mark, of the last line."""
    newline = b"\n" if b"\n" in text else b"\r"
    last = cut = text.rfind(newline, 0, len(text) - (newline == b"\r")) + 1
    if quote and quote in text:
        open_quotes = (before.count(quote) + text.count(quote, 0, cut)) % 2
        while open_quotes and cut > len(text) // 2:
            earlier = text.rfind(newline, 0, cut - 1) + 1
            open_quotes, cut = (open_quotes + text.count(quote, earlier, cut)) % 2, earlier
        return last if open_quotes or not cut else cut
    return last
