"""System calls that Python 3.6 lacks."""

import ctypes
import os
import struct

_libc = ctypes.CDLL(None, use_errno=True)

O_PATH = 0o10000000  # missing from `os` where Python was built for old systems

_PR_SET_DUMPABLE, _PR_SET_SECCOMP, _PR_SET_CHILD_SUBREAPER, _PR_SET_NO_NEW_PRIVS = 4, 22, 36, 38
# For each architecture, add_key's number. request_key and keyctl follow it.
_ADD_KEY_NUMBERS = {
    0xC000003E: 248,  # x86-64
    0x40000003: 286,  # x86
    0xC00000B7: 217,  # ARM64
    0x40000028: 309,  # ARM
    0xC0000015: 269,  # POWER
}


def call_libc(name: str, *arguments: "int | bytes | None") -> int:
    c_arguments = [
        ctypes.c_ulong(argument) if isinstance(argument, int) else argument
        for argument in arguments
    ]
    result: int = getattr(_libc, name)(*c_arguments)
    if result < 0:
        error_number = ctypes.get_errno()
        raise OSError(error_number, f"{name}: {os.strerror(error_number)}")
    return result


def become_untraceable_reaper() -> None:
    call_libc("prctl", _PR_SET_DUMPABLE, 0, 0, 0, 0)
    call_libc("prctl", _PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def set_no_new_privileges() -> None:
    """Disable set-uid programs, such as the one that signs host-based SSH logins."""
    call_libc("prctl", _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)


def block_keyring_calls() -> None:
    """Install a seccomp filter: no namespace hides the session keyring's Kerberos tickets."""
    load, mask, if_equal, if_above, if_at_least, return_action = 0x20, 0x54, 0x15, 0x25, 0x35, 0x06
    allow, fail_with_enosys, x32_bit = 0x7FFF0000, 0x00050026, 0x40000000
    program = [(load, 0, 0, 4)]
    for architecture, add_key_number in _ADD_KEY_NUMBERS.items():
        program += [
            (if_equal, 0, 6, architecture),
            (load, 0, 0, 0),
            (mask, 0, 0, x32_bit ^ 0xFFFFFFFF),
            (if_at_least, 0, 2, add_key_number),
            (if_above, 1, 0, add_key_number + 2),
            (return_action, 0, 0, fail_with_enosys),
            (return_action, 0, 0, allow),
        ]
    program.append((return_action, 0, 0, allow))
    instructions = b"".join(struct.pack("HBBI", *instruction) for instruction in program)
    code = ctypes.create_string_buffer(instructions)
    filter_program = struct.pack("HP", len(program), ctypes.addressof(code))
    call_libc("prctl", _PR_SET_SECCOMP, 2, filter_program, 0, 0)
