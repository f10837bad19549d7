"""A flight on the live pair, which answers each cue with what it found and how long that took."""

from time import perf_counter_ns

from foodsat_onboard.link.cameras import BoardCamera, FrameRequest, RawRequest
from foodsat_onboard.link.core import Core
from foodsat_onboard.link.cues import cell_px_and_bands, cells_in_frame, check_cue
from foodsat_shared import FoodsatError
from foodsat_shared.link.messages import (
    Answer,
    Cells,
    Cue,
    Decision,
    Observation,
    RawFrame,
    Source,
    asks_for_frame,
)

# Larger tables are scrubbed less often, so that this much is read for each cue on average.
SCRUBBED_BYTES_A_CUE = 2**20


class Damaged(Exception):
    """A scrub found a changed bit in a live table."""


def scrub(core: Core) -> None:
    try:
        core.scrub()
    except FoodsatError as error:
        raise Damaged(error) from None


class TimedFlight:
    def __init__(self, core: Core, saved: bytes, network_bytes: int, camera: BoardCamera | None) -> None:
        model, policy = core.live
        assert policy
        self._core, self._model, self._policy, self._camera = core, model, policy, camera
        self._table_bytes = network_bytes + len(policy.content)
        self.unscrubbed_bytes = 0
        self._steps = policy.resume(saved).native.steps if saved else 0
        self._flight = core.start(saved)
        self.view = self._flight.view()

    def answer(self, cue: Cue) -> Answer:
        flight, began = self._flight, perf_counter_ns()
        self.unscrubbed_bytes -= SCRUBBED_BYTES_A_CUE
        if self.unscrubbed_bytes <= 0:
            scrub(self._core)
            self.unscrubbed_bytes = self._table_bytes
        scrubbed = perf_counter_ns()
        taken = self._take(cue)
        cue = cue if taken is None else taken
        check_cue(cue, self._policy, self._model)
        framed = perf_counter_ns()
        scores, infer_ns = flight.follow(cue)
        observed = perf_counter_ns()
        cells = cells_in_frame(cue, self._policy)
        levels = flight.levels(cells) if cells else b""
        deciding, decision = perf_counter_ns(), Decision()
        if isinstance(cue, Observation):
            decision, self._steps = flight.decide(), self._steps + 1
        decide_ns = perf_counter_ns() - deciding
        stage_ns = scrubbed - began, framed - scrubbed, infer_ns, observed - framed - infer_ns, decide_ns
        self.view, sent_back = flight.view(), b"" if taken is None else taken.pack()
        return Answer(decision, self.view, flight.standing(), stage_ns, scores, levels, sent_back)

    def _take(self, cue: Cue) -> Observation | RawFrame | None:
        """Return the cue with the board's own frame, if it asks for one."""
        if not asks_for_frame(cue):
            return None
        if self._camera is None:
            raise FoodsatError("The board has no frames of its own. Start it with --frames or --camera.")
        # A frame is mapped from disk, so it is copied here, where reading it is timed.
        if isinstance(cue, RawFrame):
            return self._take_raw(self._camera, cue)
        return self._take_rectified(self._camera)

    def _take_raw(self, source: BoardCamera, cue: RawFrame) -> RawFrame:
        camera, since_ms = self._policy.required_camera, cue.unix_ms - (self._policy.start_unix_ms or 0)
        pixels = source.take_raw(RawRequest(max(since_ms // camera.period_ms, 0) + 1, camera))
        return cue if pixels is None else cue._replace(pixels=pixels.copy())

    def _take_rectified(self, source: BoardCamera) -> Observation:
        view, grid = self.view.cells, Cells(0, 0, *self._policy.shape)
        if view.is_empty:
            return Observation()
        request = FrameRequest(self._steps + 1, view, grid, *cell_px_and_bands(self._policy, self._model))
        observation = source.take(request)
        if observation.source == Source.NOTHING:
            return observation
        observation = observation.within(view)
        return observation._replace(pixels=observation.pixels.copy())
