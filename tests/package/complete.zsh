# Prints what zsh offers for a command line, a word a line. Usage: zsh -f complete.zsh FOLDER_OF_COMPLETIONS LINE
# Completion works only in the line editor, so it types into a second zsh, on a terminal of that one's own.

zmodload zsh/zpty
export offers=$(mktemp) folder=$1
setup=$(mktemp)
cat >$setup <<'SETUP'
fpath=($folder $fpath)
autoload -Uz compinit && compinit -u -D
compadd() {
  local -a found
  if (( ! ${${@[1,(i)(-|--)]}[(I)-[OAD]]} )); then
    builtin compadd -O found "$@"
    (( $#found )) && print -rl -- $found >>$offers
  fi
  builtin compadd "$@"
}
offer() { zle complete-word; exit }
zle -N offer
bindkey '^I' offer
SETUP
zpty shell TERM=dumb zsh -f -i
zpty -w shell "source $setup"
zpty -wn shell "$2"$'\t'
zpty -r shell >/dev/null
sort -u $offers
rm $offers $setup
