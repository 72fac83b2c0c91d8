# Turns each file into a C string that is named after it: report.css becomes report_css.

FNR == 1 {
    if (NR > 1) print ";"
    name = FILENAME
    sub(/.*\//, "", name)
    sub(/\./, "_", name)
    print "const char " name "[] ="
}

{
    line = ""
    for (i = 1; i <= length($0); i++) {
        character = substr($0, i, 1)
        line = line (character ~ /[\\"?]/ ? "\\" : "") character
    }
    print "\"" line "\\n\""
}

END { print ";" }
