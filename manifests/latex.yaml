version: 1
summary: base with TeX Live, biber and pandoc
parent: base

apt:
  - biber
  - chktex
  - cm-super # outline fonts for the T1 encoding; a PDF gets bitmaps without them
  - fontconfig
  - latexmk
  - lmodern
  - pandoc
  - poppler-utils
  - texlive-bibtex-extra # biblatex
  - texlive-fonts-recommended
  - texlive-latex-extra
  - texlive-latex-recommended
  - texlive-luatex # without its font loader, lualatex silently drops letters outside ASCII
  - texlive-pictures # TikZ, pgfplots
  - texlive-plain-generic # ulem, soul and the like, which LaTeX packages load
  - texlive-publishers # REVTeX
  - texlive-science # physics, siunitx, algorithms

apt_without:
  - libcommons-logging-java # both serve one script that needs a Java runtime
  - libpdfbox-java

omit:
  - /usr/share/texlive/texmf-dist/bibtex/bib/beebe/* # bibliographies about typography
