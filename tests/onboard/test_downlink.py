"""Scoring a captured picture, and the downlink queue."""

import csv
import json
import random
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foodsat_onboard import Model
from foodsat_onboard.downlink import CLOUDY_FROM, DownlinkQueue, PictureScore, score_picture
from foodsat_shared import FoodsatError


@pytest.fixture
def model(small_bundle):
    return Model(small_bundle)


def patchy(model, rows, cols, seed=0):
    rng, side = np.random.default_rng(seed), model.tile_px
    pixels = rng.integers(0, 256, (rows, cols, model.bands), np.uint8).repeat(side, 0).repeat(side, 1)
    return pixels, rng.random(pixels.shape[:2]) > 0.002


@pytest.mark.parametrize("strip_rows", [1, 7, 12, 50, 1000])
def test_strips_of_any_height_score_as_the_whole_picture_does(model, strip_rows):
    pixels, valid = patchy(model, 9, 9, strip_rows)
    cloud, need = model.cells(model.scores(pixels), model.tiles_valid(valid), 9)
    score = PictureScore(model)
    for top in range(0, len(pixels), strip_rows):
        score.add(pixels[top : top + strip_rows], valid[top : top + strip_rows])
    assert score.levels == (cloud.item(), need.item())
    assert 0 < cloud.item() < 254


def test_a_picture_wider_than_one_run_of_tiles_is_scored_whole(model):
    pixels, _ = patchy(model, 2, 700)
    pixels[:, 300 * model.tile_px :] = 255
    cloud = model.cells(model.scores(pixels))[0]
    assert score_picture(model, pixels)[0] == pytest.approx(cloud.mean(), abs=0.5)


def test_a_picture_without_data_is_unknown_and_not_clear(model):
    pixels, valid = patchy(model, 2, 2)
    assert score_picture(model, pixels, valid & False) == (255, 255)


def test_a_black_picture_is_unknown_and_not_clear(model):
    pixels = np.random.default_rng(0).integers(0, 4, (96, 96, model.bands), np.uint8)
    pixels[::17, ::17] = 255
    assert score_picture(model, pixels) == (255, 255)


def test_memory_does_not_grow_with_the_picture(model):
    def peak_bytes(height):
        pixels = np.broadcast_to(np.uint8(90), (height, 2400, model.bands))
        tracemalloc.start()
        score_picture(model, pixels)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    assert peak_bytes(6000) < 1.2 * peak_bytes(600)


def test_strips_that_do_not_fit_are_refused(model):
    score, (pixels, _) = PictureScore(model), patchy(model, 2, 2)
    score.add(pixels)
    for strip, cause in ((pixels[:, :-1], "not as wide"), (pixels.astype(float), "takes uint8")):
        with pytest.raises(FoodsatError, match=cause):
            score.add(strip)
    with pytest.raises(FoodsatError, match="smaller than a tile"):
        score_picture(model, pixels[:3])


pictures = st.lists(
    st.tuples(st.integers(0, 5), st.sampled_from([0, 30, 63, 64, 200, 254, 255])), max_size=30
)


@given(pictures)
def test_clear_pictures_go_by_worth_and_cloudy_ones_last(pictures):
    queue = DownlinkQueue(10**6)
    for number, (worth, cloud) in enumerate(pictures):
        assert queue.add(number, 100, 2.0**worth, cloud)

    def rank(number):
        worth, cloud = pictures[number][0], pictures[number][1] % 255
        return cloud >= CLOUDY_FROM, -(2**worth) * (255 - cloud), number

    assert [part.id for part in queue.send(10**6)] == sorted(range(len(pictures)), key=rank)
    assert (len(queue), queue.free_bytes) == (0, 10**6)


@pytest.mark.parametrize(("cloud", "order"), [(0, [(1, 60), (2, 100)]), (254, [(2, 100), (1, 60)])])
def test_a_picture_that_has_begun_goes_on_unless_it_is_cloudy(cloud, order):
    queue = DownlinkQueue(1000)
    queue.add(1, 100, 1.0, cloud)
    assert list(queue.send(40)) == [(1, 40, False)]
    queue.add(2, 100, 9.0, 0)
    assert [part[:2] for part in queue.send(500)] == order


def full_queue(may_overwrite):
    queue = DownlinkQueue(500, may_overwrite=may_overwrite)
    for number, (worth, cloud) in enumerate([(1, 0), (5, 200), (2, 200), (0, 255), (3, 10)]):
        assert queue.make_room(100) == [] and queue.add(number, 100, worth, cloud)
    return queue


def test_nothing_is_overwritten_unless_the_mission_allows_it():
    queue = full_queue(False)
    assert queue.make_room(100) == [] and not queue.add(9, 100, 99, 0)
    assert len(queue) == 5


def test_only_cloudy_pictures_are_overwritten_and_only_to_some_purpose():
    queue = full_queue(True)
    assert queue.make_room(201) == []
    assert queue.make_room(100) == [2]
    assert queue.make_room(101) == [1]
    assert [part.id for part in queue.send(999)] == [4, 0, 3]


class SortedQueue:
    """The guide's rules, by sorting all the pictures for each choice."""

    def __init__(self, free_bytes, slots):
        self.free_bytes, self.slots, self.sizes, self.ranks = free_bytes, slots, {}, {}

    def has_room(self, size):
        return len(self.sizes) < self.slots and size <= self.free_bytes

    def order(self):
        return sorted(self.sizes, key=self.ranks.get)

    def release(self, number, size):
        self.free_bytes += size
        self.sizes[number] -= size
        if not self.sizes[number]:
            del self.sizes[number]

    def make_room(self, size):
        cloudy, erased = [number for number in self.order() if self.ranks[number][0]], []
        if self.free_bytes + sum(self.sizes[number] for number in cloudy) >= size:
            while cloudy and not self.has_room(size):
                erased.append(cloudy.pop())
                self.release(erased[-1], self.sizes[erased[-1]])
        return erased

    def add(self, number, size, worth, cloud):
        if not self.has_room(size):
            return False
        self.ranks[number] = [cloud % 255 >= CLOUDY_FROM, "not begun", -worth * (255 - cloud % 255), number]
        self.sizes[number] = size
        self.free_bytes -= size
        return True

    def send(self, most_bytes):
        for number in self.order():
            if size := min(most_bytes, self.sizes[number]):
                most_bytes -= size
                self.ranks[number][1] = "begun"
                self.release(number, size)
                yield number, size, number not in self.sizes


@pytest.mark.parametrize("seed", range(20))
def test_captures_overwrites_and_contacts_in_any_order_go_as_by_sorting(seed):
    rng = random.Random(seed)
    limits = rng.randint(1, 3000), rng.randint(1, 100)
    queue, expected = DownlinkQueue(*limits, may_overwrite=True), SortedQueue(*limits)
    for number in rng.sample(range(600), 600):
        size, cloud = rng.randint(1, 60), rng.choice([0, 30, 63, 64, 200, 254, 255])
        picture = number, size, rng.choice([0, 1, 2, 4, 8]), cloud
        assert queue.make_room(size) == expected.make_room(size)
        assert queue.add(*picture) == expected.add(*picture)
        if rng.random() < 0.2:
            contact_bytes = rng.randint(0, 200)
            assert list(queue.send(contact_bytes)) == list(expected.send(contact_bytes))
        assert queue.free_bytes == expected.free_bytes
    assert list(queue.send(limits[0])) == list(expected.send(limits[0]))


def test_a_worth_that_is_no_number_is_refused():
    with pytest.raises(FoodsatError, match="worth of 0 or more"):
        DownlinkQueue(10).add(0, 1, np.nan)


def onboard(*words):
    command = [sys.executable, "-m", "foodsat_onboard", *map(str, words), "--json"]
    return subprocess.run(command, capture_output=True, text=True)


def test_the_log_gets_each_pictures_cloud_and_need(small_bundle, model, tmp_path):
    log = tmp_path / "log.csv"
    assert onboard("run", small_bundle, "--policy", "pass", "--out", log).returncode == 0
    before = list(csv.DictReader(log.open()))
    paths = [tmp_path / f"{number}.npy" for number, row in enumerate(before) if row["capture"] == "1"]
    for path, level in zip(paths, [255, *range(20, 60)], strict=False):
        np.save(path, np.full((40, 40, model.bands), level, np.uint8))

    assert "Give one for each capture" in onboard("triage", small_bundle, *paths[1:], "--log", log).stderr
    assert list(csv.DictReader(log.open())) == before
    *clear, last = json.loads(onboard("triage", small_bundle, *paths, "--log", log).stdout)["queue"]
    assert last["picture"] == str(paths[0]) and last["cloud"] > 0.5
    assert len(clear) > 1 and all(each["worth"] > 0 and each["cloud"] < 0.25 for each in clear)
    after = list(csv.DictReader(log.open()))
    assert [row | {"cloud": "", "need": ""} for row in after] == before
    for path in paths:
        assert float(after[int(path.stem)]["cloud"]) == round(score_picture(model, np.load(path))[0] / 254, 3)

    np.save(paths[1], np.zeros((40, 40, model.bands), np.uint8))
    assert onboard("triage", small_bundle, *paths, "--log", log).returncode == 0
    assert list(csv.DictReader(log.open()))[int(paths[1].stem)]["cloud"] == ""


def test_the_pictures_of_a_route_go_by_need_since_it_plans_no_worths(small_bundle, model, tmp_path):
    log, picture = tmp_path / "log.csv", tmp_path / "picture.npy"
    steps = json.loads(onboard("run", small_bundle, "--out", log).stdout)["steps"]
    np.save(picture, np.full((40, 40, model.bands), 50, np.uint8))
    pictures = [picture] * sum(step["capture"] for step in steps)
    logged, alone = (onboard("triage", small_bundle, *pictures, *flags) for flags in (["--log", log], []))
    assert json.loads(logged.stdout)["queue"] == json.loads(alone.stdout)["queue"]
