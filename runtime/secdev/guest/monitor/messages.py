"""Map one message of a CLI, a model API or a gateway to an action.

All patterns apply to a single line in lower case. In each table, the first match counts.
"""

import re
from enum import StrEnum


class Action(StrEnum):
    WAIT = "wait_then_resume"
    PROBE = "probe"  # blocked, with no time given
    RETRY = "backoff_retry"
    RESUME = "resume_now"
    STAND_BY = "stand_by"  # the CLI is handling it
    MENU = "menu"
    COMPACT = "compact"
    NEEDS_USER = "needs_human"
    IGNORE = "ignore"


_YOU = r"you(?:'ve|'re| have| are)?"
_QUALIFIER = r"(?:[\w.$-]+ ){0,4}"  # of a plan, a window or a model
_PHRASE_END = r"(?= ?$| ?[.,:;!·|(—–-]| for | resets?\b| try again)"  # or else it is prose
_LIMIT_TYPE = r"(?:usage|session|hour|day|daily|weekly|monthly|rate|spend|credit|plan|opus|sonnet)"
_CREDENTIAL = r"(?:login|session|subscription|oauth \w+(?: \w+)?|authentication token|credentials)"
_STATUS = r"(?:^|\b(?:error|status|code|http|rejected)\W{1,4})"  # precedes an HTTP status code
_COMPACTION_FAILED = r"error during compaction|compaction failed|error running remote compact task"

# The prefix of an error whose remaining text comes from a server.
_ERROR_PREFIX = re.compile(
    rf"\[?api error(?:{_PHRASE_END}| \d)|unexpected status \d|stream (?:error|disconnected)"
    r"|exceeded retry limit|error while reading the server|unable to connect to"
    rf'|request rejected|(?:{_COMPACTION_FAILED})|\{{ ?"(?:error|type|object|detail|message)"'
    r"|litellm\.\w+error|error code: \d|[45]\d\d (?:\{|- |overloaded|internal|\w+_error)"
)

# How the CLIs' own messages begin. These are specific enough to match among the model's prose.
_PREFIXES = [
    (Action.IGNORE, r"(?:your )?(?:usage )?limit (?:has )?reset ?\W ?continuing"),
    (Action.IGNORE, rf"{_YOU} now using|context limit [^/]*auto-?compact"),
    (Action.RESUME, r"(?:your )?usage limit (?:has (?:been )?)?reset\b(?! at| in)"),
    (Action.STAND_BY, r"continuing (?:automatically (?:at|in|when)|shortly)"),
    (Action.STAND_BY, r"reconnecting\W+(?:\d|waiting for network)"),
    (Action.STAND_BY, r"[^·]{0,80}· (?:retrying|will retry)\b|retrying in \d.*\battempt"),
    (Action.STAND_BY, r".{0,200}\[retrying (?:in [^]]+)?attempt #\d"),
    (Action.COMPACT, r"prompt is too long|input is too long|codex ran out of room"),
    (Action.COMPACT, r"context (?:limit reached|window (?:is full|exceeded)|exceeds the \d)"),
    (Action.COMPACT, r"context is \S+ tokens past|(?:conversation|request) too (?:long|large)"),
    (Action.COMPACT, r"your input exceeds the context window|not enough messages to compact"),
    (Action.COMPACT, r"an image in the conversation exceeds"),
    (
        Action.NEEDS_USER,
        rf"credit balance (?:is )?too low|quota exceeded{_PHRASE_END}|to use codex with",
    ),
    (Action.NEEDS_USER, r"claude stopped here because|[^·]{1,60}· the prompt to confirm went"),
    (Action.NEEDS_USER, r"goal budget reached|the session has reached the maximum number of turns"),
    (Action.NEEDS_USER, r"your seat type doesn't include|your usage allocation has been disabled"),
    (Action.NEEDS_USER, rf"(?:your )?{_CREDENTIAL} (?:has )?(?:been )?(?:expired|revoked)"),
    (Action.NEEDS_USER, r"not (?:logged|signed) in|please run /login|failed to authenticate"),
    (Action.NEEDS_USER, r"authentication fail|(?:invalid|missing) (?:api key|auth)"),
    (Action.NEEDS_USER, r"your (?:access|refresh) token|there's an issue with the selected model"),
    (
        Action.NEEDS_USER,
        r"(?:your|this) (?:organization|account) (?:has|does not|is)\b.*\b(?:dis|acc)",
    ),
    (
        Action.PROBE,
        rf"{_YOU} (?:hit|reached) (?:usage )?your (?:[\w.$'-]+ ){{0,5}}(?:limit|budget)",
    ),
    (Action.PROBE, rf"{_YOU} (?:hit|reached) the {_QUALIFIER}(?:\d+-)?{_LIMIT_TYPE} limit"),
    (Action.PROBE, rf"{_YOU} hit your spend cap|{_YOU} out of (?:extra usage|usage|credits)"),
    (Action.PROBE, r"your (?:workspace|org\w*) is out of (?:credits|usage|extra usage)"),
    (Action.PROBE, r"this request exceeds your \S+ budget|free usage exceeded"),
    (Action.PROBE, r"approaching .{0,40}limit.{0,20} will wrap up"),
    (
        Action.RETRY,
        r"selected model is at capacity|we(?:'| a)re currently experiencing high demand",
    ),
    (Action.RETRY, r"server is temporarily limiting|request timed out|overloaded\W*$"),
    (
        Action.RETRY,
        rf"connection (?:error|failed|lost)(?:{_PHRASE_END}| mid-| before a| while your)",
    ),
    (Action.RETRY, r"connection (?:refused|dropped) [—(]|can't reach the api|no internet route"),
    (Action.RETRY, r"couldn't connect through your proxy|spend limit unavailable"),
    (Action.RETRY, r"repeated 529|\S+ is experiencing high load"),
    (Action.RETRY, r"rate limit reached for .{0,120} per min"),
    (Action.PROBE, rf"(?:{_QUALIFIER}(?:\d+-)?{_LIMIT_TYPE} )?limit reached{_PHRASE_END}"),
    (Action.PROBE, rf"{_QUALIFIER}limit reached(?= ·|\W+resets?\b)"),  # of an unknown model
    # Claude Code appends the fix to a message after a middle dot.
    (Action.NEEDS_USER, r"[^·]{1,160}· (?:(?:please )?run /login|fix (?:the env|external)|unset )"),
]
_LIMIT_VARIANTS = [
    (Action.STAND_BY, r"continu(?:e|ing) (?:automatically|shortly)"),
    (Action.NEEDS_USER, r"went unanswered|prompt to confirm"),
]

# Failures of a side feature or of one tool call, after which the turn continues.
_NON_BLOCKING = re.compile(
    r"remote control|artifacts? |(?:a request to )?mcp (?:server|client|startup)|tool “”"
    r"|auto mode (?:could|classifier)|couldn't (?:send feedback|share|complete authentication)"
    r"|conversation interrupted|request cancelled|sign in again to take|unable to resize image"
    r"|.{0,80}(?:for mcp server|auto mode cannot determine|was not reviewed|/mcp\b)"
    r"|.{0,120}\. using \S+ instead"
)

_OVERFLOW = (
    r"exceed_context_size|context_(?:length|window)_exceeded|contextwindowexceeded"
    r"|max(?:imum)? (?:context|prompt|model|allowed input) (?:length|size)|max_model_len"
    r"|(?:exceed|(?:longer|greater|larger) than|overflow).{0,50}context (?:size|length|window|lim)"
    r"|context (?:size|length|window) (?:has been |was |is )?(?:exceed|only \d|full)"
    r"|(?:prompt|input|conversation) (?:is )?too long|request[ _](?:entity )?too[ _]large"
    r"|input (?:tokens?|length)\b.{0,40} exceeds? the|configured context size"
    r"|exceeded model token limit|reduce the length of the messages|max_new_tokens\W+must be"
    r"|too large to compact|exceed the remaining context"
    rf"|{_STATUS}413\b"
)
_BILLING = (
    r"budget (?:has been |was |is )?(?:exceeded|exhausted)|budget_?exceeded|exceededbudget"
    r"|credit[ _]balance|insufficient[ _](?:quota|credits?|balance|funds)|billing_\w+"
    r"|exceeded your current quota|credits (?:are )?required|payment required"
)
_AUTHENTICATION = (
    r"/login\b|\b(?:sign|log)(?:ging)? in again|re-?authenticate|failed to (?:sign in|login)"
    r"|(?:authentication|permission)_?(?:denied)?_?error|authentication (?:fail|method|required)"
    r"|(?:invalid|incorrect|missing)[ _](?:x-)?api[ _-]key|api key (?:not valid|is missing|expired)"
    r"|(?:could ?n[o']t|failed to|unable to) (?:load|refresh|save|read) .{0,30}"
    r"(?:login|credentials|oauth token|organization's settings)"
    r"|(?:credentials|token) (?:has |have )?expired|scope requirement|to finish signing in"
    r"|must be a member of an organization|ip not authorized|missing environment variable"
)
_POLICY = (
    r"usage polic|content[ _](?:filter|policy)|safeguards? flagged|flagged (?:for|as) p"
    r"|(?:has been|is) (?:disabled|deactivated|suspended)|disabled organization|is on hold"
    r"|(?:ask|contact) your (?:\w+ )?admin|administrator policy|by your organization"
    r"|can't help with this|start a new session to continue|for safety reasons|must be a named user"
    r"|response stopped due to (?!malformed|unexpected)"
    r"|(?:territory|location) (?:is )?not supported|not available (?:with|on|for) .{0,30}plan"
)
_CONFIGURATION = (
    r"ssl certificate|self.signed certificate|certificate (?:verif|has expired)|issuer.cert"
    r"|model_not_found|\bmodel \S+ (?:not found|does not exist|is not (?:supported|a recognized))"
    r"|run /(?:rewind|model|effort)|double press esc|claude update|restart claude code"
    r"|content-type .{0,40}expected|image poisoning|duplicate tool: |no thread with id"
    r"|^(?:fatal error|unsupported operation|sandbox error): |agent loop died"
    r"|invalid image in your last|a potential loop was detected"
)
# Causes that are unambiguous anywhere in a message that is not the model's prose.
_SPECIFIC_CAUSES = [
    (Action.COMPACT, _OVERFLOW),
    (Action.PROBE, r"reached your .{0,30}api usage limits|exhausted your (?:daily quota|capacity)"),
    (Action.RETRY, r"please retry in \d|another .{0,30}process"),
    (Action.NEEDS_USER, rf"{_BILLING}|{_STATUS}40[123]\b"),
    (Action.RETRY, r"not your usage limit|(?:is usually|be a) temporary|temporarily unavailable"),
    (Action.RETRY, rf"{_STATUS}5\d\d\b.*\bpersists, (?:please )?(?:ask|contact) "),
    (Action.NEEDS_USER, rf"{_AUTHENTICATION}|{_POLICY}|{_CONFIGURATION}"),
    (Action.RETRY, r"before (?:a response was produced|producing a response)|may be incomplete"),
    (Action.RETRY, r"empty or malformed response|tool call could not be parsed|^turn aborted"),
    (
        Action.RETRY,
        r"^(?:the )?pdf (?:too large|is password|file was not)|^response (?:stopp|trunc)",
    ),
    (Action.RETRY, r"^failed to connect to \S+: e[a-z]+|^connection to \S+ timed out after"),
    (Action.RETRY, r"send a message to try again|(?:provider|engine|model) is \w* ?overloaded"),
]
# Causes that count only in a text that is known to be an error.
_GENERIC_CAUSES = [
    (Action.RETRY, r"temporar| per min"),
    (Action.PROBE, rf"{_LIMIT_TYPE}[ _]limit[ _](?:reached|exceeded)|quota|resource.exhausted"),
    (Action.PROBE, r"(?:reached|exceed\w*) .{0,50}(?:(?:spend|usage) (?:limit|cap)|budget)"),
    (Action.RETRY, rf"{_STATUS}(?:5\d\d|408|409|429)\b|overloaded|too many requests|slow.down"),
    (Action.RETRY, r"timed? ?out|connect|no response|server.(?:had an )?error|output token max"),
]
_CLIENT_ERROR = re.compile(rf"{_STATUS}4\d\d\b|invalid_request_error|not_found_error")


def match_screen_message(message: str, *, may_be_prose: bool, is_error: bool) -> Action | None:
    """Return the action for `message`, or None if it is not a CLI's message.

    With `may_be_prose`, only its prefix counts. `is_error` says that the CLI marked it as one.
    """
    message = message.lower()
    if _NON_BLOCKING.match(message):
        return None
    if is_error or _ERROR_PREFIX.match(message):
        if re.search(r"retrying (?:in )?\d", message):
            return Action.STAND_BY
        default = Action.NEEDS_USER if _CLIENT_ERROR.search(message) else Action.RETRY
        return match_error(message) or default
    action = _match_prefix(message)
    return action if action or may_be_prose else _search_table(_SPECIFIC_CAUSES, message)


def match_error(message: str) -> Action | None:
    """Return the action for the text of a failed request, or None if its cause is unrecognised."""
    message = message.lower()
    if compaction_failure := re.search(_COMPACTION_FAILED, message):
        # Another compaction, or a new conversation, cannot fix an outage or an expired login.
        return match_error(message[compaction_failure.end() :].lstrip(": ")) or Action.COMPACT
    return _match_prefix(message) or _search_table([*_SPECIFIC_CAUSES, *_GENERIC_CAUSES], message)


def _match_prefix(message: str) -> Action | None:
    action = next((action for action, prefix in _PREFIXES if re.match(prefix, message)), None)
    if action == Action.PROBE:
        return _search_table(_LIMIT_VARIANTS, message) or action
    if action == Action.COMPACT and re.search(_COMPACTION_FAILED, message):
        return match_error(message)
    return action


def _search_table(table: list[tuple[Action, str]], message: str) -> Action | None:
    return next((action for action, pattern in table if re.search(pattern, message)), None)
