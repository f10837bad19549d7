"""A folder or zip in which each picture lies in the folder of its class."""

import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from foodsat_ground.data.files.inputs import files_below, open_zip
from foodsat_ground.paper.landcover.datasets.labelled import (
    LIMIT_BYTES,
    MOST_CLASSES,
    MOST_PICTURES,
    Labelled,
    Part,
    check_room,
    spool,
)
from foodsat_shared import FoodsatError

SUFFIXES = {".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp", ".webp"}
FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP")
LARGEST_SIDE_PX = 2048
DEEPEST_FOLDER = 16
PART_FOLDERS = {
    **dict.fromkeys(("train", "training"), Part.TRAIN),
    **dict.fromkeys(("val", "valid", "validation"), Part.VALIDATION),
    **dict.fromkeys(("test", "testing"), Part.TEST),
}

Opener = Callable[[PurePosixPath], IO[bytes]]


@contextmanager
def _listing(path: Path) -> Iterator[tuple[list[PurePosixPath], Opener]]:
    if path.is_dir():
        files = files_below(path, SUFFIXES, "JPEG, PNG or TIFF", 2 * MOST_PICTURES, follow_links=True)
        yield (
            [PurePosixPath(*file.relative_to(path).parts) for file in files],
            lambda name: (path / name).open("rb"),
        )
    elif zipfile.is_zipfile(path):
        with open_zip(path, LIMIT_BYTES) as archive:
            members = {PurePosixPath(name.replace("\\", "/")): name for name in archive.namelist()}
            yield list(members), lambda name: archive.open(members[name])
    else:
        raise FoodsatError(
            f"{path}: it is not a whole zip, a folder or a SAT-6 file. Give a folder or zip with a folder "
            "for each class, sat-6-full.mat, or the folder that holds X_train_sat6.csv."
        )


def _is_picture(name: PurePosixPath) -> bool:
    hidden = any(part.startswith(".") or part == "__MACOSX" for part in name.parts)
    return name.suffix.lower() in SUFFIXES and not hidden


def _part_named(folder: str) -> Part | None:
    """Take `train`, `seg_train` and `Train set`, but not `train_station`."""
    name = re.sub(r"[ _-]?(set|data|images)$", "", folder.lower())
    return PART_FOLDERS.get(re.split("[ _-]", name)[-1])


def _class_and_part(names: list[PurePosixPath]) -> dict[PurePosixPath, tuple[str, Part]]:
    """Classes are the first folders that differ. A picture above them, such as a preview, is in none."""
    folders = {folder for name in names for folder in name.parts[:-1]}
    named = {folder: found for folder in folders if (found := _part_named(folder)) is not None}
    # On its own, a folder called train may well be a class.
    part_of = named if len(set(named.values())) > 1 else {}
    paths = {name: [folder for folder in name.parts[:-1] if folder not in part_of] for name in names}
    for depth in range(DEEPEST_FOLDER):
        if len({path[depth] for path in paths.values() if len(path) > depth}) > 1:
            break

    def part(name: PurePosixPath) -> Part:
        return next((part_of[each] for each in name.parts[-2::-1] if each in part_of), Part.TRAIN)

    return {name: (path[depth], part(name)) for name, path in paths.items() if len(path) > depth}


def _decode(
    path: Path, name: PurePosixPath, opener: Opener, size: tuple[int, int] | None
) -> NDArray[np.uint8]:
    try:
        with opener(name) as file, Image.open(file, formats=FORMATS) as picture:
            if max(picture.size) > LARGEST_SIDE_PX:
                raise ValueError(
                    f"it is {picture.width}×{picture.height}, over {LARGEST_SIDE_PX} pixels a side"
                )
            # Pillow opens 16-bit colour as its high bytes, which are nearly black in most scenes.
            if picture.mode.startswith(("I", "F")) or any(";16" in str(tile.args) for tile in picture.tile):
                raise ValueError("it has more than 8 bits a band")
            colour = picture.convert("RGB")
            return np.asarray(colour.resize(size, Image.Resampling.BILINEAR) if size else colour)
    except (
        OSError,
        ValueError,
        RuntimeError,
        zipfile.BadZipFile,
        zlib.error,
        Image.DecompressionBombError,
    ) as error:
        cause = "its format is unknown" if isinstance(error, Image.UnidentifiedImageError) else error
        raise FoodsatError(
            f"{path / name}: it cannot be read: {cause}. Replace it with an 8-bit RGB picture, or remove it."
        ) from None


def read_class_folders(path: Path, scratch: Path) -> Labelled:
    """Pictures of an unusual size are resized to the commonest."""
    with _listing(path) as (listed, opener):
        names = sorted(filter(_is_picture, listed))
        pictures = _class_and_part(names)
        classes = sorted({label for label, _ in pictures.values()})
        if not 2 <= len(classes) <= MOST_CLASSES or len(pictures) > MOST_PICTURES:
            raise FoodsatError(
                f"{path}: it has {len(names):,} pictures in {len(classes) or 'fewer than 2'} class folders. "
                f"Give 2 to {MOST_CLASSES:,} folders, one for each class, with at most {MOST_PICTURES:,} "
                "JPEG, PNG or TIFF pictures in all."
            )
        sample = list(pictures)[:: len(pictures) // 64 + 1]
        shape = Counter(_decode(path, name, opener, None).shape for name in sample).most_common(1)[0][0]
        check_room(len(pictures) * int(np.prod(shape)), path, scratch)
        size = shape[1], shape[0]
        decoded = (_decode(path, name, opener, size) for name in pictures)
        pixels = spool(decoded, len(pictures), shape, scratch)
    labels = np.searchsorted(classes, [label for label, _ in pictures.values()])
    return Labelled(pixels, labels, tuple(classes), np.array([part for _, part in pictures.values()]))
