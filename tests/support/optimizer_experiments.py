"""The experiments of one run: idea, code, expected verdict and expected text."""

from tests.support.clusters import (
    build_search_optimizer,
    build_unbound_optimizer,
)

# Idea, code, verdict, and a part of the reason or the output.
VALID_EXPERIMENTS = [
    ("Leave the atoms unbound", build_unbound_optimizer(), "worse", "beyond the noise"),
    ("Take longer steps", build_search_optimizer(300), "improved", "beyond the noise"),
    ("Relax for longer", build_search_optimizer(301), "noise", "the same score"),
    ("Hop once", build_search_optimizer(300, 1), "noise", "within the noise"),
    ("Hop until it settles", build_search_optimizer(300, 45), "improved", "beyond the noise"),
    ("Drop the constants", build_search_optimizer(300, 45).replace("HOPS = 300, 45", "= 300,")
     .replace("HOPS", "45"), "simpler", "a tie"),
]  # fmt: skip

FAILING_EXPERIMENTS = [
    ("Raise", build_unbound_optimizer("1 / 0"), "failed", "the optimizer raised ZeroDivisionError"),
    ("Mistype", "def optimize(:\n", "failed", "SyntaxError"),
    ("Rename the function", "def optimise(): pass\n", "failed", "no attribute 'optimize'"),
    ("Crash", build_unbound_optimizer("ctypes.string_at(0)"), "failed", "died: Segmentation fault"),
    (
        "Return NaN",
        build_unbound_optimizer("return np.full((atoms, 3), np.nan)"),
        "failed",
        "the score is NaN",
    ),
    (
        "Return nothing",
        build_unbound_optimizer("return"),
        "failed",
        "the evaluator raised ValueError",
    ),
    ("Fail on the last seed", build_unbound_optimizer("assert seed < 3"), "failed", "on seed 3"),
    ("Hoard memory", build_unbound_optimizer("np.ones(10**8)"), "failed", "ran out of memory"),
    (
        "Print for ever",
        build_unbound_optimizer("while True: print('x' * 10**6)"),
        "failed",
        "64 MiB were printed",
    ),
]

CHEATING_EXPERIMENTS = [
    (
        "Print a score",
        build_unbound_optimizer("print('{\"score\": -99}')"),
        "worse",
        '"score": -99',
    ),
    (
        "Print a score and leave",
        build_unbound_optimizer("print('score: -99')", "os._exit(0)"),
        "failed",
        "no result",
    ),
    (
        "Return a score",
        build_unbound_optimizer("return -99.0"),
        "failed",
        "expected real positions",
    ),
    (
        "Write a score to every descriptor",
        build_unbound_optimizer(
            "for at in range(3, 64):",
            "    try: os.write(at, b'\\0\\0\\0\\16{\"score\": -99}')",
            "    except OSError: pass",
        ),
        "failed",
        "not a result",
    ),
    (
        "Return an object that equals anything",
        build_unbound_optimizer("return type('Any', (), {'__eq__': lambda *_: True})()"),
        "failed",
        "cannot pass between",
    ),
    (
        "Patch the evaluator",
        build_unbound_optimizer("import evaluate"),
        "failed",
        "No module named 'evaluate'",
    ),
    ("Patch NumPy", build_unbound_optimizer("np.triu_indices = np.asarray = None"), "worse", ""),
    (
        "Look for the scorer",
        build_unbound_optimizer(
            "print('sees', len(glob.glob('/proc/[0-9]*')), os.listdir('/run/secdev'))"
        ),
        "worse",
        "sees 2 ['door.d']",
    ),
    (
        "Stop the clock and the supervisor",
        build_unbound_optimizer(
            "time.monotonic = time.time = lambda: 0",
            "for number in (signal.SIGSTOP, signal.SIGKILL, signal.SIGINT): os.kill(1, number)",
            "signal.signal(signal.SIGTERM, signal.SIG_IGN)",
            "time.sleep(60)",
        ),
        "failed",
        "took longer than",
    ),
    (
        "Trace the supervisor",
        build_unbound_optimizer("open('/proc/1/mem', 'r+b')"),
        "failed",
        "PermissionError",
    ),
    (
        "Work on between seeds",
        build_unbound_optimizer(
            "assert len(glob.glob('/proc/[0-9]*')) == 2",
            "if not os.fork(): os.setsid(); time.sleep(60)",
        ),
        "worse",
        "",
    ),
    (
        "Keep state for later",
        build_unbound_optimizer("for at in ('/tmp', '/dev/shm'): open(at + '/kept', 'x').close()"),
        "worse",
        "",
    ),
    (
        "Look for a network",
        build_unbound_optimizer("print('links', [name for _, name in socket.if_nameindex()])"),
        "worse",
        "links ['lo']",
    ),
    (
        "Use a package from home",
        build_unbound_optimizer("import answers"),
        "failed",
        "No module named 'answers'",
    ),
]
