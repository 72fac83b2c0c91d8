# Fails if a file under src/ includes a folder that comes later in `order`.

BEGIN { for (i = split(order, folders, " "); i > 0; i--) rank[folders[i]] = i }

/^#include "/ {
    split(FILENAME, own, "/")
    split($2, included, /["\/]/)
    if (rank[included[2]] > rank[own[2]]) {
        print FILENAME ":" FNR ": error: " own[2] "/ must not include " included[2] "/"
        failed = 1
    }
}

END { exit failed }
