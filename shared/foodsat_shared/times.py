"""Moments in UTC, from and to text."""

from datetime import datetime, timedelta, timezone

EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)


def parse_utc(text: str) -> datetime:
    """Read an ISO day or moment, which is in UTC unless it has an offset. Raise ValueError for any other."""
    # Python 3.10 takes no Z.
    moment = datetime.fromisoformat(text.strip().upper().replace("Z", "+00:00"))
    return moment.replace(tzinfo=moment.tzinfo or timezone.utc).astimezone(timezone.utc)


def parse_unix_ms(text: str) -> int:
    """Read a time as `parse_utc` does."""
    try:
        return round(parse_utc(text).timestamp() * 1e3)
    except OverflowError:
        raise ValueError(text) from None


def utc_text(unix_ms: int) -> str:
    return (EPOCH + timedelta(milliseconds=unix_ms)).isoformat(timespec="milliseconds").replace("+00:00", "Z")
