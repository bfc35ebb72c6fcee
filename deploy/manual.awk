# awk -v version=VERSION -f manual.awk HELP TEMPLATE
# Prints the manual page: the template, filled in from the output of `tracewell --help`.

function roff(text) {
    gsub(/\\/, "\\e", text)
    gsub(/-/, "\\-", text)
    return "\\&" text
}

FNR != NR {
    sub(/@VERSION@/, version)
    if ($0 == "@COMMANDS@")
        printf "%s", commands
    else if ($0 == "@OPTIONS@")
        printf "%s", options
    else
        print
    next
}

/^  tracewell / {
    commands = commands ".TP\n\\fB" roff(substr($0, 3)) "\\fR\n"
}

/^      / {
    commands = commands roff(substr($0, 7)) "\n"
}

/^Options of / {
    options = options ".SS " substr($0, 1, length($0) - 1) "\n"
}

# The name, one blank, the value if it takes one, and at least one more blank.
/^  -/ {
    match($0, /^  [^ ]+ [^ ]*/)
    value = substr($0, length($1) + 4, RLENGTH - length($1) - 3)
    help = substr($0, RLENGTH + 1)
    sub(/^ +/, "", help)
    options = options ".TP\n\\fB" roff($1) "\\fR" (value ? " \\fI" roff(value) "\\fR" : "") "\n"
    options = options roff(help) "\n"
}
