# Score against experiment. plot.py sets the data blocks and the variables.
set xlabel "experiment"
set xrange [-0.5 : last + 0.5]
set xtics step
set yrange [low : high]
set ytics nomirror
set xtics nomirror
set border 3

set terminal dumb size 78,20 nofeed noenhanced
set key off
plot $best with steps linetype 0, \
     $reverted with points pointtype "o", \
     $failed with points pointtype "x", \
     $kept with points pointtype "#"

set terminal pngcairo size 1000,560 font ",12" noenhanced
set output picture
set ylabel metric
set key below
plot $best with steps linewidth 2 linecolor "#0072b2" title "best so far", \
     $reverted with points pointtype 6 linecolor "#777777" title "reverted (far ones on the edge)", \
     $failed with points pointtype 2 linecolor "#d55e00" title "failed (no score)", \
     $kept with points pointtype 7 pointsize 1.3 linecolor "#0072b2" title "kept"
