# The formats in everyday use. TeX builds any other on first use, in the agent's home.
rm /usr/sbin/fmtutil
printf '%s\n' pdflatex latex pdftex etex tex mf |
    xargs -P "$(nproc)" -n 1 fmtutil --sys --quiet --nohash --byfmt >/dev/null
mktexlsr

# Without a cache, fontconfig reads every font each time a program starts.
fc-cache --system-only
