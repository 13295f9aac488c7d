"""The logger of the daemon, which writes it to warden.log."""

import logging

log = logging.getLogger("secdev.daemon")
