"""The error for invalid command lines and job options."""

from secdev.common.errors import ValidationError


class UsageError(ValidationError):
    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message, hint, exit_status=2)
