"""Small land-cover data sets, written in each layout that foodsat reads."""

import numpy as np
import scipy.io
from PIL import Image

SAT6_CLASSES = ("building", "barren_land", "trees", "grassland", "road", "water")


def coloured_pictures(count, shape=(28, 28, 4), classes=6, seed=0):
    """Return noisy pictures in which each class has a colour of its own, and their labels."""
    labels = np.arange(count) % classes
    colours = 50 + 150 * (((labels[:, None] + 1) >> np.arange(shape[2])) & 1)
    noise = np.random.default_rng(seed).integers(-45, 46, (count, *shape))
    return (colours[:, None, None] + noise).astype(np.uint8), labels


def write_sat6_mat(path, pictures, labels, train_count, compress=True, **changes):
    one_hot = np.eye(6, dtype=np.uint8)
    codes = ["".join(map(str, row)) for row in one_hot]
    variables = {"annotations": np.array(list(zip(codes, SAT6_CLASSES, strict=True))[::-1], dtype=object)}
    for part, chosen in (("test", slice(train_count, None)), ("train", slice(train_count))):
        variables[f"{part}_x"] = np.moveaxis(pictures[chosen], 0, -1)
        variables[f"{part}_y"] = one_hot[labels[chosen]].T
    scipy.io.savemat(path, variables | changes, do_compression=compress)
    return path


def write_sat6_csv(folder, pictures, labels, train_count, separator=","):
    folder.mkdir()
    one_hot = np.eye(6, dtype=int)
    for part, chosen in (("train", slice(train_count)), ("test", slice(train_count, None))):
        np.savetxt(folder / f"X_{part}_sat6.csv", pictures[chosen].reshape(-1, 3136), "%d", separator)
        np.savetxt(folder / f"y_{part}_sat6.csv", one_hot[labels[chosen]], "%d", separator)
    rows = [separator.join([name, *map(str, code)]) for name, code in zip(SAT6_CLASSES, one_hot, strict=True)]
    (folder / "sat6annotations.csv").write_text("\n".join(rows[::-1]))
    return folder


def write_class_folders(folder, pictures, labels, names=SAT6_CLASSES):
    for number, (picture, label) in enumerate(zip(pictures, labels, strict=True)):
        (folder / names[label]).mkdir(parents=True, exist_ok=True)
        Image.fromarray(picture[..., :3]).save(folder / names[label] / f"{number:05}.png")
    return folder
