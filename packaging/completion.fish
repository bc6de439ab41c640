# Fish completion for freshet. The commands and flags come from its own help, so they match the installed version.

function __freshet_choices
    set -l words (commandline -opc)
    set -l word (commandline -ct)
    if contains -- $words[-1] -c --config --html
        __fish_complete_path $word
        return
    end
    if set -l parts (string match -r -- '^(--config=|--html=)(.*)' $word)
        string join \n -- $parts[2](__fish_complete_path $parts[3])
        return
    end
    set -l commands (command $words[1] --help 2>/dev/null | sed -n '/^Subcommands:/,/^$/p' |
        string replace -rf '^  ([a-z][a-z-]*) +(.*)' '$1\t$2')
    set -l names (string replace -r '\t.*' '' -- $commands)
    set -l chosen
    for earlier in $words[2..]
        if test -z "$chosen"; and contains -- $earlier $names
            set chosen $earlier
        end
    end
    if string match -q -- '-*' $word
        command $words[1] $chosen --help 2>/dev/null | sed -z 's/\n \{20,\}/  /g' |
            string replace -rf '^  (?:-.,)?(--[a-z-]+)(?|.*  ([^ ].*)|.*())' '$1\t$2'
    else if test -z "$chosen"
        string join \n -- $commands
    else if test $chosen = dead-letters; and not string match -qr '^(list|retry|drop|skip)$' -- $words
        string join \n list retry drop skip
    end
end

complete -c freshet --no-files --arguments '(__freshet_choices)'
