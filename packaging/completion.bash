# Bash completion for freshet. The commands and flags come from its own help, so they match the installed version.

_freshet() {
  local program=$1 word=$2 previous=$3 command='' commands earlier choices
  # Bash takes --config=FILE for three words.
  if [[ $previous == = ]]; then previous=${COMP_WORDS[COMP_CWORD - 2]}; fi
  case $previous in
    -c | --config | --html) compopt -o default 2>/dev/null; return ;;
  esac
  commands=$("$program" --help 2>/dev/null | sed -n '/^Subcommands:/,/^$/s/^  \([a-z][a-z-]*\) .*/\1/p')
  for earlier in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    if [[ -z $command && $'\n'$commands$'\n' == *$'\n'"$earlier"$'\n'* ]]; then command=$earlier; fi
  done
  if [[ $word == -* ]]; then
    choices=$("$program" ${command:+"$command"} --help 2>/dev/null | sed -n 's/^  \(-.,\)\?\(--[a-z-]*\).*/\2/p')
  elif [[ -z $command ]]; then
    choices=$commands
  elif [[ $command == dead-letters && ! " ${COMP_WORDS[*]:1:COMP_CWORD-1} " =~ \ (list|retry|drop|skip)\  ]]; then
    choices='list retry drop skip'
  fi
  mapfile -t COMPREPLY < <(compgen -W "${choices:-}" -- "$word")
}

complete -F _freshet freshet
