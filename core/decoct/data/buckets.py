"""Objects at an s3:// address, through obstore. It takes the endpoint and the keys from the AWS_* variables."""

import hashlib
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from fnmatch import fnmatchcase
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from decoct.data.limits import Limits
from decoct.errors import InputError, Unavailable

if TYPE_CHECKING:
    from obstore import ObjectMeta
    from obstore.store import S3Store

SCHEME = "s3://"
CHUNK_BYTES = 2**20
RETRIES = 6
DOWNLOADS = 8  # at once, since a small object's time is all waiting


@dataclass(frozen=True)
class Address:
    """An object, a folder of objects or a pattern. Its key is taken literally, and never decoded as a URL's is."""

    bucket: str
    segments: tuple[str, ...]

    @classmethod
    def parse(cls, text: str) -> Self:
        bucket, *segments = text.removeprefix(SCHEME).removesuffix("/").split("/")
        if not text.startswith(SCHEME) or not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{2,254}", bucket):
            raise InputError(f"{text!r:.200} is not an address such as s3://bucket/folder.")
        if any(each in ("", ".", "..") or not each.isprintable() or len(each.encode()) > 255 for each in segments):
            raise InputError(f"{text!r:.200} has an empty, '.', '..', unprintable or very long name between slashes.")
        return cls(bucket, tuple(segments))

    def __str__(self) -> str:
        return SCHEME + "/".join([self.bucket, *self.segments])

    @property
    def name(self) -> str:
        return (self.bucket, *self.segments)[-1]

    def covers(self, other: "Address") -> bool:
        """Whether `other` is this address or lies under it. Whole names are compared, so data is not data-private."""
        return self.bucket == other.bucket and self.segments == other.segments[: len(self.segments)]


@dataclass(frozen=True)
class Listing:
    """What an address held at one moment."""

    address: Address
    top: tuple[str, ...]  # the object, or the folder that holds them all
    objects: "list[ObjectMeta]"

    @property
    def size(self) -> int:
        return sum(each["size"] for each in self.objects)

    def digest(self) -> str:
        """Changes when an object is added, removed or rewritten with other bytes."""
        versions = sorted((each["path"], each["size"], each["e_tag"]) for each in self.objects)
        return hashlib.sha256(repr(versions).encode()).hexdigest()


def is_address(location: Any) -> bool:
    return isinstance(location, str) and location.startswith(SCHEME)


def before_wildcards(segments: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(takewhile(lambda each: not re.search(r"[*?[]", each), segments))


def open_store(url: str) -> "S3Store":
    from obstore.store import S3Store  # not needed for local files

    return S3Store.from_url(
        url,
        client_options={
            "timeout": timedelta(days=1),  # covers a whole download, so the default 30 s is too little
            "read_timeout": timedelta(seconds=60),
            "allow_http": True,  # used only if AWS_ENDPOINT_URL says http://
        },
        retry_config={"max_retries": RETRIES, "retry_timeout": timedelta(seconds=20)},
    )


def list_objects(text: str, limits: Limits) -> Listing:
    address = Address.parse(text)
    top, objects, size = before_wildcards(address.segments), [], 0
    with _explained(address):
        store = open_store(SCHEME + address.bucket)
        lone = _object_at(store, address)
        for each in [lone] if lone else (each for page in store.list("/".join(top)) for each in page):
            # An empty object holds no rows, and most often only marks a folder.
            if each["size"] and _matches(each["path"].split("/"), address.segments if not lone else ()):
                objects.append(each)
                limits.check("upload_bytes", size := size + each["size"], "What was listed so far")
    if not objects:
        raise InputError(f"There is nothing at {address}. Check the address.")
    return Listing(address, address.segments if lone else top, objects)


def download(listing: Listing, folder: Path) -> list[Path]:
    """Writes each object, in the version that was listed, to `folder`/bucket/key."""
    bucket = listing.address.bucket
    store = open_store(SCHEME + bucket)

    def copy(meta: "ObjectMeta") -> Path:
        path = folder.joinpath(bucket, *Address.parse(f"{SCHEME}{bucket}/{meta['path']}").segments)
        with _explained(listing.address):
            answer = store.get(meta["path"], options={"if_match": meta["e_tag"]} if meta["e_tag"] else {})
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("wb") as file:
                file.writelines(answer.stream(CHUNK_BYTES))
        return path

    with ThreadPoolExecutor(DOWNLOADS) as pool:
        return list(pool.map(copy, listing.objects))


def _object_at(store: "S3Store", address: Address) -> "ObjectMeta | None":
    from obstore.exceptions import PermissionDeniedError

    # A policy that allows only what lies in a folder answers "forbidden" for the folder's own name.
    with suppress(FileNotFoundError, PermissionDeniedError):
        if address.segments and (meta := store.head("/".join(address.segments)))["size"]:
            return meta
    return None


def _matches(key: list[str], pattern: tuple[str, ...]) -> bool:
    """Whether the key, or a folder above it, matches as a path would."""
    reached = {0}
    for piece in pattern:
        if piece == "**":
            reached = set(range(min(reached, default=len(key) + 1), len(key) + 1))
        else:
            reached = {at + 1 for at in reached if at < len(key) and fnmatchcase(key[at], piece)}
    return bool(reached)


@contextmanager
def _explained(address: Address) -> Iterator[None]:
    """obstore's own messages name the endpoint, which a server's clients must not see."""
    from obstore import exceptions

    try:
        yield
    except (exceptions.PreconditionError, FileNotFoundError):
        raise InputError(f"{address} changed while it was read. Try again once it is complete.") from None
    except (FileExistsError, NotADirectoryError, IsADirectoryError, exceptions.InvalidPathError):
        raise InputError(f"{address} holds a key that cannot be the name of a file. Rename it.") from None
    except exceptions.BaseError as error:
        # A listing's refusal has no type of its own.
        if "NoSuchBucket" in str(error):
            raise InputError(f"There is no bucket {address.bucket!r}. Check the address.") from None
        if re.search(r"\b(401 Unauthorized|403 Forbidden)\b", str(error)):
            raise InputError(f"Access to {address} is denied. Check the AWS keys and the bucket's policy.") from None
        raise Unavailable(f"{address} cannot be reached. Check the AWS endpoint, region and keys.") from error
