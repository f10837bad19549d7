"""The board's tables, and flights on their live pair."""

from foodsat_onboard.flight import Flight
from foodsat_onboard.link.cues import CuedFlight, FlightHere
from foodsat_onboard.native import ffi
from foodsat_onboard.tables import Tables


class Core(Tables):
    """Runs in this process."""

    @property
    def kernel(self) -> str | None:
        return self.live.model.kernel if self.live.model else None

    def start(self, saved: bytes) -> CuedFlight:
        model, policy = self.live
        assert policy
        return FlightHere(Flight(policy, saved or None), model)

    def scrub(self) -> None:
        for table in (self.live.model, self.live.policy):
            if table:
                table.scrub()

    def flip(self, in_model: bool, bit: int) -> None:
        owner = self.live.model if in_model else self.live.policy
        assert owner
        ffi.cast("uint8_t *", owner.native.bytes)[bit // 8 % owner.native.size] ^= 1 << bit % 8

    def close(self) -> None:
        pass
