"""Failures of a container engine."""

from secdev.common.errors import SecdevError


class EngineError(SecdevError):
    pass


class ContainerExistsError(EngineError):
    """Another container has the requested name."""


class ImageNotFoundError(EngineError):
    """The registry responded, and does not have the image."""


class OperationFailedError(EngineError):
    """A long operation failed. The message is its raw output, and may contain credentials."""
