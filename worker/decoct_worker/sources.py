"""Datasets that stay in a bucket: which addresses may be read, and whether one still holds what was registered."""

from typing import Self

from pydantic import BaseModel

from decoct.data.buckets import Address, Listing, list_objects
from decoct.data.limits import Limits
from decoct_worker.failures import Refusal
from decoct_worker.settings import Settings


class BucketSource(BaseModel):
    """An address, and what it held when it was registered."""

    address: str
    size: int
    digest: str

    @classmethod
    def of(cls, listing: Listing) -> Self:
        return cls(address=str(listing.address), size=listing.size, digest=listing.digest())

    def unchanged(self, limits: Limits) -> Listing:
        listing = list_objects(self.address, limits)
        if listing.digest() != self.digest:
            raise Refusal("source_changed", f"{self.address} has changed since it was registered. Register it again.")
        return listing


def allowed_address(text: str, settings: Settings) -> Address:
    """Decides by the text alone, so that a refusal says nothing of what a bucket holds."""
    address, prefixes = Address.parse(text), settings.source_prefixes
    if not any(Address.parse(prefix).covers(address) for prefix in prefixes):
        choices = f"It reads under {', '.join(prefixes)}." if prefixes else "It reads no buckets, so upload the data."
        raise Refusal("address_not_allowed", f"This server may not read {text!r:.200}. {choices}")
    return address
