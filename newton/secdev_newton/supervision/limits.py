"""The limits of the supervision channel, which the daemon enforces."""

MAX_TEXT_LENGTH = 100_000  # characters
MAX_QUESTION_LENGTH = 2_000  # characters, for the question and for its default
MAX_REPLY_LENGTH = 16_383  # characters, as in Mattermost
MAX_TIMEOUT_SECONDS = 30 * 86400
MAX_FILES = 20
MAX_FILE_BYTES = 50 * 1024**2  # all of one report's files together
MAX_STORED_BYTES = 2 * 1024**3  # per project; the oldest delivered files are deleted first
MAX_QUEUED_REPORTS = 1000
MAX_OPEN_QUESTIONS = 32  # each can occupy a connection to the daemon
REPORTS_PER_HOUR = 300
ALERTS_PER_HOUR = 10
