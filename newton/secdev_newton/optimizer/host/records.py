"""The records in a run's directory on the host."""

import msgspec


class EvaluationConfig(msgspec.Struct):
    """frozen.json: the image and the resource limits of each evaluation container."""

    image: str
    cpus: float
    memory: int
    gpus: str | None


class HeldOutConfig(msgspec.Struct):
    """held-out.json: the seeds for `verify`, and the directory that `--held-out` named."""

    seeds: list[int]
    source: str | None


class StoredCode(msgspec.Struct):
    """code-COMMIT.json: the git objects of a kept experiment."""

    objects: list[str]
