# Runs the site's set-up $1, and then an interactive shell if there is no command $2.
# What the set-up prints is shown only if it fails, so the command's streams stay its own.
secdev_log=$(mktemp) || exit 125
[ ! -r /etc/profile ] || . /etc/profile </dev/null >/dev/null 2>&1
if ! eval "$1" </dev/null >"$secdev_log" 2>&1; then
    echo "secdev: the site manifest's setup failed:" >&2
    cat "$secdev_log" >&2
    rm -f "$secdev_log"
    exit 125
fi
rm -f "$secdev_log"
unset secdev_log
[ -n "$2" ] || exec "$SHELL"
