# This home lasts as long as the project, and this file is yours to change.
[[ $- == *i* ]] || return 0

PS1='\[\e[1;35m\]\h\[\e[0m\] \[\e[1;34m\]\W\[\e[0m\] \$ '
HISTCONTROL=ignoreboth
HISTSIZE=10000
shopt -s histappend checkwinsize
alias ls='ls --color=auto' grep='grep --color=auto'
