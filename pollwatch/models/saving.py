"""A forecaster as an .npz file and a JSON description. Nothing is pickled."""

import io
from dataclasses import fields
from typing import Any

import numpy as np

from pollwatch.models.ensemble_model import EnsembleModel
from pollwatch.models.forecaster import Forecaster, PostModel
from pollwatch.models.precursors import Precursor
from pollwatch.tables import FEATURES

Arrays = dict[str, Any]


def save_forecaster(forecaster: Forecaster) -> tuple[dict[str, Any], bytes]:
    description: dict[str, Any] = {"features": list(FEATURES), "precursors": 0, "ensemble": None}
    arrays = _arrays("", forecaster, skip={"posts"})
    if posts := forecaster.posts:
        arrays |= _arrays("posts.", posts, skip={"precursors", "ensemble"})
        description["precursors"] = len(posts.precursors)
        for at, precursor in enumerate(posts.precursors):
            arrays |= _arrays(f"precursor{at}.", precursor, skip=set())
        if posts.ensemble:
            members, description["ensemble"] = posts.ensemble.to_arrays()
            arrays |= {f"ensemble.{name}": array for name, array in members.items()}
    file = io.BytesIO()
    np.savez_compressed(file, allow_pickle=False, **arrays)
    return description, file.getvalue()


def load_forecaster(description: dict[str, Any], content: bytes) -> Forecaster:
    """Raises ValueError if it was saved by a pollwatch with other features or models."""
    if description["features"] != list(FEATURES):
        raise ValueError("It was trained on another set of features")
    with np.load(io.BytesIO(content), allow_pickle=False) as file:
        groups: dict[str, Arrays] = {}
        for name in file.files:
            group, _, field = name.rpartition(".")
            array = file[name]
            groups.setdefault(group, {})[field] = array if array.ndim else array.item()
    if "posts" not in groups:
        return Forecaster(**groups[""], posts=None)
    precursors = [Precursor(**groups[f"precursor{at}"]) for at in range(description["precursors"])]
    shape = description["ensemble"]
    ensemble = EnsembleModel.from_arrays(groups["ensemble"], shape) if shape else None
    posts = PostModel(**groups["posts"], precursors=precursors, ensemble=ensemble)
    return Forecaster(**groups[""], posts=posts)


def _arrays(prefix: str, part: Any, skip: set[str]) -> Arrays:
    names = [field.name for field in fields(part) if field.name not in skip]
    return {prefix + name: np.asarray(getattr(part, name)) for name in names}
