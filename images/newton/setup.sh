# Each home starts with matplotlib's list of fonts, which takes seconds to make.
MPLCONFIGDIR=/etc/skel/.cache/matplotlib python3 -c 'import matplotlib.font_manager'
chmod -R a+rX /etc/skel

# Maxima warns at every start if the index of its manual, which is left out, is missing.
install -D -m 644 /dev/null /usr/share/doc/maxima/info/maxima-index.lisp
install -D -m 644 /dev/null /usr/share/info/maxima-index-html.lisp

# PARI/GP would write colour codes even into files and pipes.
sed -i '/^[^\\]*colors *=/d' /etc/gprc
