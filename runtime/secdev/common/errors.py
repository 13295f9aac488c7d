"""The exception tree. Callers catch types, and never match the text of a message.

SecdevError                 printed by every command without a traceback
    ValidationError         a file, flag or request has an invalid value
    StoredDataError         a stored record is damaged, or has an unknown version
    ProcessError            a child process could not start, failed or timed out

Packages add subclasses for the failures that their callers handle.
"""


class SecdevError(Exception):
    """`message` says what happened, and `hint` what the user can do."""

    def __init__(self, message: str, hint: str = "", *, exit_status: int = 1) -> None:
        super().__init__(f"{message}\n{hint}" if hint else message)
        self.message = message
        self.hint = hint
        self.exit_status = exit_status


class ValidationError(SecdevError):
    pass


class StoredDataError(SecdevError):
    pass


class ProcessError(SecdevError):
    pass
