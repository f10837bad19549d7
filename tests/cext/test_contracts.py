"""What foodsat.h promises a C caller, where Python's wrappers would hide it."""

import pytest

from foodsat_onboard import Model, Policy
from foodsat_onboard.native import ffi, lib
from tests.networks import brightness_model
from tests.policies import MISSIONS, policy_file


def test_an_absent_policy_is_not_ready():
    absent, flight, memory = ffi.new("fs_policy *"), ffi.new("fs_flight *"), ffi.new("uint8_t[]", 1000)
    saved = Policy(policy_file("route")).start().save()
    statuses = {
        lib.fs_policy_scrub(absent),
        lib.fs_policy_check_time(absent, 0),
        lib.fs_flight_start(flight, absent, memory, len(memory)),
        lib.fs_flight_resume(flight, absent, memory, len(memory), saved, len(saved)),
    }
    assert statuses == {lib.FS_NOT_READY}
    assert lib.fs_flight_look_bytes(absent, Model(brightness_model()).native) == 0
    assert not any(ffi.buffer(flight)[:])


@pytest.mark.parametrize("mission", MISSIONS)
def test_a_look_with_no_model_or_no_pixels_is_refused_and_changes_nothing(mission):
    flight, model = Policy(policy_file(mission)).start(), Model(brightness_model())
    for _ in range(5):
        flight.step()
    before, arena = flight.save(), ffi.new("uint8_t[]", 2**18)

    def look(through, pixels):
        frame = ffi.new("fs_frame *", (pixels, 108, 96, 96 * 3))
        return lib.fs_flight_look(flight.native, through, frame, (0, 0, 9, 8), arena, len(arena))

    assert look(ffi.new("fs_model *"), arena) == lib.FS_NOT_READY
    assert look(model.native, ffi.NULL) == lib.FS_BAD_FRAME
    assert flight.save() == before


def test_a_failed_validation_withdraws_an_earlier_pass():
    tables, arena, content = ffi.new("fs_tables *"), ffi.new("uint8_t[]", 2**18), brightness_model()
    assert lib.fs_tables_load_model(tables, content, len(content)) == lib.FS_OK
    assert lib.fs_tables_validate(tables, arena, len(arena)) == lib.FS_OK
    assert lib.fs_tables_validate(tables, arena, 1) == lib.FS_NO_MEMORY
    assert lib.fs_tables_activate(tables) == lib.FS_NOT_READY
