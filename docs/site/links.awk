# Turns a page of the manual, as GitHub reads it, into one for Doxygen. Doxygen's anchors are global,
# so each gets its page's name; and it checks only links of the form @ref, so all become such.

function page_of(path) {
  sub(/.*\//, "", path)
  sub(/\.md$/, "", path)
  return "manual-" tolower(path)
}

function reference(target, parts) {
  if (target ~ /^https?:|\.svg$/) return target
  if (target ~ /examples\/.*\.cpp$/) {
    sub(/.*\//, "", target)
    return "@ref " target
  }
  split(target, parts, "#")
  return "@ref " page_of(parts[1] == "" ? FILENAME : parts[1]) (parts[2] == "" ? "" : "-" parts[2])
}

/^ *```/ { in_code = !in_code }

in_code { print; next }

/^# / { print $0 " {#" page_of(FILENAME) "}"; next }

/^##+ / {
  anchor = tolower($0)
  sub(/^#+ /, "", anchor)
  gsub(/[^a-z0-9 _-]/, "", anchor)
  gsub(/ /, "-", anchor)
  print $0 " {#" page_of(FILENAME) "-" anchor "}"
  next
}

{
  line = ""
  while (match($0, /\]\([^)]*\)/)) {
    line = line substr($0, 1, RSTART) "(" reference(substr($0, RSTART + 2, RLENGTH - 3)) ")"
    $0 = substr($0, RSTART + RLENGTH)
  }
  print line $0
}
