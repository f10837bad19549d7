import math
from datetime import date, datetime, timezone

import pytest

from foodsat_shared.times import parse_utc, utc_text
from foodsat_shared.words import aligned, number_text


def test_text_stands_left_and_numbers_right():
    rows = [["", "R²"], ["mean", number_text(-0.024, ".2f")], ["ours", number_text(math.nan, ".2f")]]
    assert list(aligned(rows)) == ["           R²", "  mean  -0.02", "  ours      –"]


@pytest.mark.parametrize("text", [date(2026, 6, 1), " 2026-06-01t00:00z", "2026-06-01T01:00+01:00"])
def test_a_moment_is_in_utc_unless_it_has_an_offset(text):
    moment = parse_utc(str(text))
    assert (moment, moment.tzinfo) == (datetime(2026, 6, 1, tzinfo=timezone.utc), timezone.utc)
    assert utc_text(round(moment.timestamp() * 1000)) == "2026-06-01T00:00:00.000Z"
