"""Every prompt that the monitor sends to an agent, apart from notices."""

BEGIN = "Read your contract, the plan and the latest log entries, and begin the work."
CONTINUE = "Continue under your contract: take the next step, and record it."
AFTER_RESET = "The usage limit should have reset. Continue where you left off."
AFTER_ERROR = "The last request failed with a passing error. Continue where you left off."
AFTER_RESTART = (
    "Your process was restarted. Check whether your last command took effect or still runs, "
    "then continue where you left off."
)
AFTER_COMPACTION = "Your context was full and has been compacted. Continue where you left off."
AFTER_REFUSAL = "Your last request was refused. Continue where you left off."
AFTER_USER_RETRY = "The user has looked into what stopped you. Continue where you left off."
CHECK_JOBS = (
    "You seem to be waiting for {jobs}. Check on that, end what is no longer needed, and "
    "continue with whatever can be done meanwhile."
)
NEW_CONVERSATION = (
    "Your earlier conversation ran out of context. Find out from the project's records and "
    "history how far it got, and continue from there. It began with this prompt:\n\n{prompt}"
)
COMPACT = "/compact"
MAX_LENGTH = 700  # the CLIs show a longer paste as a placeholder, which cannot be verified


def add_prompt_number(text: str, number: int) -> str:
    """`number` distinguishes this prompt from earlier ones in the transcript."""
    return text if text == COMPACT else f"[secdev {number}] {text}"
