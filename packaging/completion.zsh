#compdef freshet
# The commands and flags come from the program's own help, so they match the installed version.

local program=${(Q)words[1]} command line
local -a commands flags match mbegin mend

case $words[CURRENT-1] in
  -c | --config | --html) _files; return ;;
esac
if compset -P '--(config|html)='; then _files; return; fi

for line in ${(f)"$($program --help 2>/dev/null | sed -n '/^Subcommands:/,/^$/p')"}; do
  [[ $line =~ '^  ([a-z][a-z-]*) +(.*)' ]] && commands+=("$match[1]:$match[2]")
done
for line in ${words[2,CURRENT-1]}; do
  [[ -z $command ]] && (( ${${(@)commands%%:*}[(Ie)$line]} )) && command=$line
done

if [[ $PREFIX == -* ]]; then
  for line in ${(f)"$($program $command --help 2>/dev/null | sed -z 's/\n \{20,\}/  /g')"}; do
    [[ $line =~ '^  (-.,)?(--[a-z-]+)(.*  ([^ ].*))?' ]] && flags+=("$match[2]${match[4]:+:$match[4]}")
  done
  _describe flag flags
elif [[ -z $command ]]; then
  _describe command commands
elif [[ $command == dead-letters && " ${words[2,CURRENT-1]} " != *\ (list|retry|drop|skip)\ * ]]; then
  compadd list retry drop skip
else
  return 1
fi
