"""Finding the folder of a split, the images that belong to labels, and their sizes."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from math import inf, nan
from pathlib import Path

import numpy as np

from wattmark.core.columns import Floats, Indices, Pixels
from wattmark.core.detection import DetectionTruth
from wattmark.core.errors import InputError, Problems, counted, listed
from wattmark.core.rules import ReadOptions
from wattmark.core.tasks import Workload
from wattmark.files.folders import IMAGE_SUFFIXES, child, composed, names_in
from wattmark.files.images import eight_bit, opened_image, turned_as_labelled, upright_size


def without_suffix(name: str) -> str:
    """An image's name with forward slashes and no `.jpg`. Any other dot belongs to the name."""
    name = name.replace("\\", "/")
    stem, dot, suffix = name.rpartition(".")
    return stem if (dot + suffix).lower() in IMAGE_SUFFIXES else name


def images_in(folder: Path) -> dict[str, str]:
    """The image files directly inside, by name without suffix."""
    names = sorted(names_in(folder, tuple(IMAGE_SUFFIXES))) if folder.is_dir() else []
    return {composed(stem): name for name in names if (stem := without_suffix(name)) != name}


def find_images(names: Sequence[str], *folders: Path | None) -> tuple[Path, tuple[str | None, ...]]:
    """The first folder that holds any of the images, and each one's file in it. A name may lack its suffix."""
    candidates = [folder for folder in folders if folder is not None]
    for folder in filter(Path.is_dir, candidates):
        files = _files(names, folder)
        if any(files):
            return folder, files
    return candidates[0], (None,) * len(names)


def _files(names: Sequence[str], folder: Path) -> tuple[str | None, ...]:
    listing = cache(lambda inner: images_in(folder / inner))
    if not listing("") and not any("/" in name or "\\" in name for name in names):
        return ()

    def find(name: str) -> str | None:
        name = name.replace("\\", "/")
        inner, _, base = name.rpartition("/")
        # Exporters leave their own machine's folders in a name, so the folder itself is tried too.
        is_inside = inner and not inner.startswith("/") and ":" not in inner and ".." not in inner.split("/")
        for place in (inner, "") if is_inside else ("",):
            if file := listing(place).get(key := composed(base)) or listing(place).get(without_suffix(key)):
                exact = file != base != without_suffix(base) and (folder / place / base).is_file()
                return f"{place}/{base if exact else file}".lstrip("/")
        return None

    return tuple(map(find, names))


def require_images(truth: DetectionTruth, images: Iterable[int], need: str) -> None:
    """Raise an error that lists those of the images that were not found, if there are any."""
    files = truth.image_files
    if missing := [truth.images[image] for image in images if not files or files[image] is None]:
        raise InputError(
            f"{truth.root}: no image was found for {counted(len(missing), 'label')} of {len(truth.images):,} "
            f"({listed(missing)}); {need}: put them there, or name their folder with --images"
        )


def workload(truth: DetectionTruth) -> Workload:
    require_images(truth, range(len(truth.images)), "a run needs every image")
    return Workload(truth.images, tuple(truth.root / name for name in truth.image_files or () if name))


def upright_workload(truth: DetectionTruth) -> Workload:
    """The same, for datasets that may hold photos from a hand-held camera."""
    plain = workload(truth)
    sizes = {file: truth.stated_wh(image) for image, file in enumerate(plain.files)}
    return replace(plain, prepare=partial(_turned_pixels, truth.format, sizes))


def _turned_pixels(truth_format: str, sizes: Mapping[Path, list[float] | None], path: Path) -> Pixels | None:
    with opened_image(path) as image:
        turned = turned_as_labelled(image, truth_format, sizes[path])
        return None if turned is None else np.asarray(eight_bit(turned).convert("RGB"))


def read_size(path: Path) -> tuple[int, int]:
    """Width and height as the photo is shown, from the file's header."""
    with opened_image(path) as image:
        return upright_size(image)


def sizes_for_fractions(truth: DetectionTruth, needed: Indices, given: str | None) -> Floats:
    """One row an image: its label's size, else its file's, else the `given` WxH. Those not `needed` may be NaN."""
    sizes = np.full((len(truth.images), 2), np.nan) if truth.image_wh is None else truth.image_wh.copy()
    wanted = np.bincount(needed, minlength=len(sizes)) > 0
    unknown = np.flatnonzero(wanted & ~(sizes > 0).all(axis=1)).tolist()
    if given is None:
        require_images(truth, unknown, "YOLO boxes need their image's size, from --image-size or from the images")
    else:
        sizes[unknown] = _width_and_height(given)
    with Problems() as problems:
        for image in unknown:
            with problems.noting():
                if file := truth.image_file(image):
                    sizes[image] = read_size(file)
    return sizes


def _width_and_height(text: str) -> tuple[int, int]:
    size = re.fullmatch(r"\s*([1-9][0-9]{0,5})\s*[xX\u00d7,]\s*([1-9][0-9]{0,5})\s*", text)
    if size is None:
        raise InputError(f"--image-size must be a width and a height in pixels, such as 640x360, not {text!r}")
    return int(size[1]), int(size[2])


def stated_size(width: str | float | None, height: str | float | None) -> tuple[float, float]:
    """NaN where a label's size is absent, empty or 0, as labelling programs often leave it."""
    try:
        size = float(width or 0), float(height or 0)
    except ValueError:
        return nan, nan
    return size if 0 < size[0] < inf and 0 < size[1] < inf else (nan, nan)


def choose_split(path: Path, wanted: str | None, splits: Sequence[str]) -> tuple[Path, list[str]]:
    """The split's folder, and any warning. `splits` starts with the default. `path` may be a split itself."""
    if not path.is_dir():
        raise InputError(f"{path}: is a file; name the dataset's folder")
    present = [folder for name in splits if (folder := child(path, name)) and folder.is_dir()]
    if wanted is None:
        if not present:
            return path, []
        if present[0].name.casefold() == splits[0]:
            return present[0], []
        if len(present) == 1:
            return present[0], [f"{path}: has no {splits[0]} split, so its only split, {present[0].name}, is used"]
        wanted = splits[0]
    # `test` also names a folder `testing`, and `val` one called `validation`.
    names = [wanted.casefold(), *(name for name in splits if name.startswith(wanted.casefold()))]
    for name in names:
        if (folder := child(path, name)) and folder.is_dir():
            return folder, []
    if path.resolve().name.casefold() in names:
        return path, []
    remedy = f"choose {listed(folder.name for folder in present)} with --split" if present else "leave out --split"
    raise InputError(f"{path}: has no split named {wanted!r}; {remedy}")


def refuse_relocation(rules: str, options: ReadOptions) -> None:
    """Ignoring these would let a user believe that other files were read."""
    for option, value in (("--images", options.images), ("--truth-format", options.truth_format)):
        if value:
            raise InputError(f"{rules} finds its labels and images by their layout; leave out {option}")
